use crate::validate;

#[test]
fn numbers_are_compared_exactly() {
    for (schema, good, bad) in [
        (
            r#"{"const":1234567890123456789012345}"#,
            "1234567890123456789012345.0",
            "1234567890123456789012346",
        ),
        (r#"{"maximum":9007199254740992}"#, "9007199254740992", "9007199254740993"),
        (r#"{"minimum":100000000000000000.5}"#, "100000000000000001", "100000000000000000"),
        (r#"{"maximum":1}"#, "1.000", "1.00000000000000000000001"),
        (r#"{"exclusiveMinimum":0}"#, "1e-400", "-0.0"),
        (r#"{"minimum":-1}"#, "-0.5", "-1.5"),
        (r#"{"maximum":-1e30}"#, "-1e31", "-999999999999999999"),
        (r#"{"minimum":1e30}"#, "1e30", "999999999999999999"),
        (r#"{"multipleOf":0.01}"#, "19.99", "19.999"),
        (r#"{"multipleOf":3}"#, "3e999999999", "1e999999999"),
        (r#"{"type":"integer"}"#, "1.5e1", "1e-1"),
        (r#"{"maximum":5}"#, "-18446744073709551617", "18446744073709551617"),
    ] {
        assert_eq!(validate(schema, good).unwrap().to_string(), good, "{schema}");
        assert!(validate(schema, bad).is_err(), "{schema} took {bad}");
    }
}

#[test]
fn lengths_count_code_points() {
    let schema = r#"{"minLength":2,"maxLength":2}"#;
    for good in [r#""😀😀""#, r#""\ud83d\ude00\n""#, r#""ab""#] {
        assert!(validate(schema, good).is_ok(), "{good}");
    }
    for bad in [r#""😀""#, r#""\ud83d\ude00""#, r#""\n""#, r#""abc""#] {
        assert!(validate(schema, bad).is_err(), "{bad}");
        assert_eq!(validate(r#"{"minLength":2}"#, bad).is_ok(), bad == r#""abc""#, "{bad}");
    }
}
