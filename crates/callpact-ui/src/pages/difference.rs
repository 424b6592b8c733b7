//! The places at which two values differ, for a preview.

use askama::Template;
use callpact::{Path, Value};

use crate::words::{exact_value, place_name};

const MOST_LISTED: usize = 50;

#[derive(Default, Template)]
#[template(path = "differences.html")]
pub(super) struct Differences {
    /// Each place's name, and its value before and after.
    listed: Vec<[String; 3]>,
    left_out: usize,
}

impl Differences {
    pub(super) fn between(before: Option<&Value>, after: Option<&Value>) -> Self {
        let mut differences = Self::default();
        differences.compare(&mut Path::root(), before, after);
        differences
    }

    fn compare(&mut self, path: &mut Path, before: Option<&Value>, after: Option<&Value>) {
        match (before, after) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(key))) {
                    path.push(key);
                    self.compare(path, old.get(key), new.get(key));
                    path.pop();
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    path.push(index);
                    self.compare(path, Some(old), Some(new));
                    path.pop();
                }
            }
            _ if before == after => {}
            _ if self.listed.len() == MOST_LISTED => self.left_out += 1,
            _ => self.listed.push([place_name(path), exact_value(before), exact_value(after)]),
        }
    }
}
