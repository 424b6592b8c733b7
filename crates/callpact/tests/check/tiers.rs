use callpact::Value;
use callpact_testkit::generate::{schema_with_values, spell};
use proptest::prelude::*;

use crate::import;

proptest! {
    #![proptest_config(callpact_testkit::seeded(1000))]

    #[test]
    fn both_tiers_agree_with_the_jsonschema_crate((source, values) in schema_with_values(8), seed: u64) {
        let (schema, oracle) = (import(&source.to_string()), jsonschema::validator_for(&source).unwrap());
        for _ in 0..2 {
            _ = schema.validate("null");
        }
        for value in &values {
            let text = spell(value, seed);
            let interpreted = schema.check(&text.parse::<Value>().unwrap()).map(drop);
            prop_assert_eq!(interpreted.is_ok(), oracle.is_valid(value), "{} on {}", source, text);
            prop_assert_eq!(schema.validate(&text).map(drop), interpreted, "{} on {}", source, text);
        }
    }
}
