//! Typed parsing, against serde_json.

use std::collections::BTreeMap;
use std::fmt::Debug;

use callpact::{Code, Typed, def};
use proptest::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

macro_rules! types {
    ($($item:item)*) => {$( #[derive(Debug, PartialEq, Deserialize, JsonSchema)] $item )*};
}

types! {
    struct Unit;
    struct Meters(f32);
    struct Pair(i8, String);
    #[derive(Eq, PartialOrd, Ord)] enum Side { Left, Right }
    #[derive(Eq, PartialOrd, Ord)] struct Id(u16);
    enum External { A, B(u8), C(u8, bool), D { x: Option<char> } }
    #[serde(tag = "t")] enum Internal { A, B { n: u32, f: f64 }, C(Point) }
    #[serde(tag = "t", content = "c")] enum Adjacent { A, B(i64), C { x: Vec<u8> } }
    #[serde(untagged)] enum Untagged { Int(i64), Float(f64), Text(String), List(Vec<Untagged>) }
    struct Point { y: i32, x: f32 }
    struct Flat { name: String, #[serde(flatten)] point: Point, #[serde(flatten)] rest: BTreeMap<String, serde_json::Value> }
    struct Call {
        /// Why.
        #[schemars(length(min = 1))] reason: String,
        note: Option<String>,
        #[schemars(range(min = 1, max = 14))] days: u8,
        #[serde(default)] at: Vec<Point>,
    }
    #[serde(try_from = "u8")] struct Even(u8);
}

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number.is_multiple_of(2) { Ok(Self(number)) } else { Err("it is odd") }
    }
}

/// Each text reads as it does with serde_json, however it is spaced, on both tiers.
#[track_caller]
fn agrees<T: DeserializeOwned + JsonSchema + Debug + PartialEq>(texts: &[&str]) {
    let typed = Typed::<T>::new().unwrap();
    for text in texts {
        let expected: T = serde_json::from_str(text).unwrap();
        let spaced = text.replace(',', " ,\n").replace(':', "\t: ").replace('[', "[ ").replace('}', " }");
        for text in [text, text, text, &format!(" {spaced}\r\n").as_str()] {
            assert_eq!(typed.validate(text).as_ref(), Ok(&expected), "{text}");
            assert_eq!(typed.parse(text).map(|it| it.value).as_ref(), Ok(&expected), "{text}");
        }
    }
}

#[track_caller]
fn read<T: DeserializeOwned + JsonSchema>(text: &str) -> Result<T, String> {
    Typed::<T>::new().unwrap().validate(text).map_err(|refusal| refusal.to_string())
}

#[test]
fn all_of_the_data_model_reads_as_with_serde_json() {
    agrees::<(Unit, (), Meters, Pair, [bool; 2])>(&[
        r#"[null,null,1.5,[-128,"a\n\u00e9\ud83d\ude00"],[true,false]]"#,
    ]);
    agrees::<Vec<External>>(&["[]", r#"["A","\u0041",{"B":1},{"C":[1,true]},{"D":{"x":"界"}},{"D":{}}]"#]);
    agrees::<Vec<Internal>>(&[r#"[{"t":"A"},{"n":1,"f":2,"t":"B"},{"t":"C","x":0.1,"y":-1}]"#]);
    agrees::<Vec<Adjacent>>(&[r#"[{"t":"A"},{"c":-5,"t":"B"},{"t":"C","c":{"x":[1]}}]"#]);
    agrees::<Untagged>(&["1", "1.0", "-0", "1e21", r#"[[-9223372036854775808,"a"],0.1]"#]);
    agrees::<Flat>(&[r#"{"x":1.5,"n\u0061me":"","more":[1.0,{"a":null},18446744073709551615],"y":2}"#]);
    agrees::<BTreeMap<i128, u128>>(&[
        r#"{"-170141183460469231731687303715884105728":340282366920938463463374607431768211455}"#,
    ]);
    agrees::<BTreeMap<Id, BTreeMap<Side, Option<u64>>>>(&[
        "{}",
        r#"{"7":{"Left":null,"Right":18446744073709551615}}"#,
    ]);
    agrees::<BTreeMap<bool, char>>(&[r#"{"true":"a"}"#]);
    agrees::<(std::net::Ipv4Addr, std::time::Duration, Result<u8, String>)>(&[
        r#"["192.0.2.1",{"secs":1,"nanos":2},{"Err":""}]"#,
    ]);
    assert_eq!(read::<std::ffi::CString>(r#""a\n""#).unwrap().as_bytes(), b"a\n");
    assert_eq!(read::<Point>(r#"{"z":[{"a":"]"}],"x":1,"y":2,"x":1.0}"#), Ok(Point { x: 1.0, y: 2 }));
}

#[test]
fn a_whole_number_is_an_integer_however_it_is_written() {
    assert_eq!(
        read::<(u8, i8, u64, u128)>("[1.0,-0,9007199254740993.0,12e2]"),
        Ok((1, 0, 9007199254740993, 1200))
    );
    assert_eq!(read(r#"{"t":"B","n":7.0,"f":2.0}"#), Ok(Internal::B { n: 7, f: 2.0 }));
    assert_eq!(read(r#"{"c":-9007199254740993.0,"t":"B"}"#), Ok(Adjacent::B(-9007199254740993)));
    assert_eq!(read::<(f64, f64, f32)>("[1e23,18446744073709551616,3e38]"), Ok((1e23, 2f64.powi(64), 3e38)));
}

#[test]
fn a_number_that_the_type_cannot_hold_is_refused_at_its_place() {
    let f32_words = "must be a number that a 32-bit float can hold";
    let rows = [
        (
            read::<Vec<Point>>(r#"[{"x":0,"y":0},{"x":0,"y":2147483648}]"#).err(),
            "[1].y must be at most 2147483647".into(),
        ),
        (read::<u64>("18446744073709551616").err(), "must be at most 18446744073709551615".into()),
        (read::<i64>("-1e400").err(), "must be at least -9223372036854775808".into()),
        (read::<Meters>("16777217").err(), f32_words.into()),
        (read::<Meters>("1e39").err(), f32_words.into()),
        (read::<Meters>("1e-50").err(), f32_words.into()),
        (read::<Internal>(r#"{"t":"C","x":1e39,"y":0}"#).err(), format!("x {f32_words}")),
        (read::<Flat>(r#"{"name":"","x":16777217,"y":0}"#).err(), format!("x {f32_words}")),
        (
            read::<Internal>(r#"{"t":"B","n":0,"f":9007199254740993}"#).err(),
            "f must be a number that a 64-bit".into(),
        ),
        (read::<Internal>(r#"{"t":"B","n":4294967296,"f":0}"#).err(), "must be u32".into()),
        (read::<f64>("9007199254740993").err(), "must be a number that a 64-bit".into()),
        (
            read::<serde_json::Value>(r#"{"id":[123456789012345678901]}"#).err(),
            "id[0] must be a number that".into(),
        ),
        (
            read::<BTreeMap<u8, u8>>(r#"{"1":1,"01":2}"#).err(),
            "01 must be under a key that is an integer".into(),
        ),
        (read::<BTreeMap<u8, u8>>(r#"{"256":1}"#).err(), "256 must be at most 255".into()),
        (read::<(u8, Even)>("[1,3]").err(), "[1] is not valid: it is odd".to_owned()),
    ];
    for (error, start) in rows {
        assert!(error.as_ref().is_some_and(|error| error.starts_with(&start)), "{error:?}, not {start}");
    }
}

#[test]
fn constraints_hold_and_repairs_are_listed() {
    let typed = Typed::<Call>::new().unwrap();
    let refusal = typed.parse(r#"{"reason":"","days":15}"#).unwrap_err();
    assert_eq!(refusal.errors().iter().map(|error| error.code).collect::<Vec<_>>(), [Code::Min, Code::Max]);
    let parsed = typed.parse("```json\n{'reason': 'trip', \"days\": \"3\", \"mood\": 1}\n```").unwrap();
    assert_eq!(parsed.value, Call { reason: "trip".into(), note: None, days: 3, at: Vec::new() });
    assert!(parsed.repairs.len() >= 3 && parsed.notice().unwrap().contains("mood"), "{parsed:?}");
}

#[test]
fn properties_keep_the_order_of_the_fields() {
    let export = Typed::<Call>::new().unwrap().schema().to_json_schema(&Default::default()).unwrap();
    let keys = |schema: &callpact::Value| {
        schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(keys(&export), "reason note days at");
    assert_eq!(keys(&export["$defs"]["Point"]), "y x");
    assert_eq!(export["properties"]["reason"]["description"], "Why.".into());
}

#[test]
fn a_definition_can_stand_in_for_the_derived_schema() {
    let typed = Typed::<Point>::with_schema(def!({ x: "string.numeric.parse", y: "number = 4" }).unwrap());
    assert_eq!(typed.validate(r#"{"x":"1.5"}"#), Ok(Point { x: 1.5, y: 4 }));
    let loose = Typed::<Vec<(Point,)>>::with_schema(def!("unknown").unwrap());
    let error = |text| loose.validate(text).unwrap_err().to_string();
    assert_eq!(error(r#"[[{"x":1}]]"#), "[0][0].y must be present (was missing)");
    assert_eq!(error(r#"[[{"x":1,"y":1},2]]"#), "[0][1] must be removed");
    assert_eq!(error(r#"[[{"x":true}]]"#), "[0][0].x must be f32 (was boolean `true`)");
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(1000))]

    #[test]
    fn any_json_reads_as_with_serde_json(value in callpact_testkit::generate::value(), seed: u64) {
        let text = callpact_testkit::generate::spell(&value, seed);
        let typed = Typed::<serde_json::Value>::with_schema(def!("unknown").unwrap());
        prop_assert_eq!(typed.validate(&text).ok(), serde_json::from_str(&text).ok(), "{}", text);
    }

    #[test]
    fn a_fraction_reads_as_the_nearest_float(text in r"-?(0|[1-9][0-9]{0,9})\.[0-9]{0,12}[1-9](e-[0-9])?") {
        let typed = Typed::<(f32, f64)>::with_schema(def!("unknown").unwrap());
        let read = typed.validate(&format!("[{text},{text}]")).unwrap();
        prop_assert_eq!(read, (text.parse().unwrap(), text.parse().unwrap()));
    }
}

#[test]
fn an_untagged_enum_never_rounds_an_integer_into_its_float() {
    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum FloatFirst {
        Float(f64),
        Int(i64),
    }
    let beyond_floats = "9007199254740993";
    let typed = Typed::<FloatFirst>::new().unwrap();
    assert!(typed.parse(beyond_floats).is_err());
    assert_eq!(typed.parse("3").unwrap().value, FloatFirst::Float(3.0));
    let int_first = Typed::<Untagged>::new().unwrap();
    assert_eq!(int_first.parse(beyond_floats).unwrap().value, Untagged::Int(9_007_199_254_740_993));
}
