//! The order of a struct's fields, which a model fills in the order that it is shown.
//!
//! schemars sorts properties unless serde_json's `preserve_order` is on, and switching that on here
//! would switch it on in users' builds. serde still knows the order: it hands each struct's field
//! names to the deserializer.

use std::collections::HashSet;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use crate::json::{Object, Value};

type FieldNames = &'static [&'static str];

/// A newtype that holds only itself would otherwise be followed for ever.
const DEEPEST: usize = 64;

/// Puts the properties throughout `document`, the schema of `T`, in the order of their declaration.
pub(super) fn restore<T: DeserializeOwned>(document: &mut Value) {
    let mut search = FieldSearch { routes: vec![Vec::new()], ..FieldSearch::default() };
    while let Some(route) = search.routes.pop() {
        // Each attempt deserializes `T` along one route of fields, notes the names at its end, and then fails.
        _ = T::deserialize(Probe { search: &mut search, route: &route, taken: 0, depth: 0 });
    }
    reorder(document, &search.structs);
}

fn reorder(schema: &mut Value, structs: &[FieldNames]) {
    if let Some(items) = schema.as_array_mut() {
        for item in items {
            reorder(item, structs);
        }
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    let required = keywords.get("required").and_then(Value::as_array).unwrap_or_default().to_vec();
    for (keyword, value) in keywords.iter_mut() {
        match (keyword, value) {
            ("properties" | "patternProperties" | "$defs", Value::Object(named)) => {
                for (_, inner) in named.iter_mut() {
                    reorder(inner, structs);
                }
                if keyword == "properties" && named.keys().is_sorted() {
                    sort(named, &required, structs);
                }
            }
            ("const" | "enum" | "default" | "examples", _) => {}
            (_, inner) => reorder(inner, structs),
        }
    }
}

/// serde does not name the fields of a flattened or internally tagged type. There `required`, which
/// schemars keeps in order, is the next best.
fn sort(properties: &mut Object, required: &[Value], structs: &[FieldNames]) {
    let required: Vec<_> = required.iter().filter_map(Value::as_str).collect();
    let fits = |fields: &&FieldNames| {
        properties.keys().all(|key| fields.contains(&key))
            && fields.iter().filter(|field| required.contains(field)).eq(&required)
    };
    let order = structs.iter().filter(fits).min_by_key(|fields| fields.len()).copied().unwrap_or(&required);
    let mut entries: Vec<_> = std::mem::take(properties).into_iter().collect();
    entries.sort_by_key(|(key, _)| order.iter().position(|name| key == name).unwrap_or(usize::MAX));
    *properties = entries.into_iter().collect();
}

#[derive(Default)]
struct FieldSearch {
    structs: Vec<FieldNames>,
    /// The ways still to try: at each struct or enum, the position of a field or variant.
    routes: Vec<Vec<usize>>,
    visited: HashSet<(&'static str, FieldNames)>,
}

struct Probe<'s> {
    search: &'s mut FieldSearch,
    route: &'s [usize],
    taken: usize,
    depth: usize,
}

/// A container of one entry, or one variant, that leads on to the probe.
struct Single<'s>(&'static str, Option<Probe<'s>>);

fn stop<T>() -> Result<T, Error> {
    Err(Error::custom(""))
}

impl<'s> Probe<'s> {
    fn deeper(self) -> Result<Self, Error> {
        if self.depth < DEEPEST { Ok(Self { depth: self.depth + 1, ..self }) } else { stop() }
    }

    /// Takes the route's turn among `names`; at its end, plans a route through each of them.
    fn turn<V>(self, names: FieldNames) -> Result<Single<'s>, Error> {
        if let Some(&position) = self.route.get(self.taken) {
            let name = names.get(position).map_or_else(stop, Ok)?;
            return Ok(Single(name, Some(Self { taken: self.taken + 1, ..self.deeper()? })));
        }
        if self.search.visited.insert((std::any::type_name::<V>(), names)) {
            self.search.routes.extend((0..names.len()).map(|position| [self.route, &[position]].concat()));
        }
        stop()
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        stop()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self.deeper()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Single("", Some(self.deeper()?)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Single("", Some(self.deeper()?)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: FieldNames,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.search.structs.contains(&fields) {
            self.search.structs.push(fields);
        }
        visitor.visit_map(self.turn::<V>(fields)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: FieldNames,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.turn::<V>(variants)?)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}

impl<'s> Single<'s> {
    fn probe(&mut self) -> Result<Probe<'s>, Error> {
        self.1.take().map_or_else(stop, Ok)
    }
}

impl<'de> SeqAccess<'de> for Single<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        seed.deserialize(self.probe()?).map(Some)
    }
}

impl<'de> MapAccess<'de> for Single<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        seed.deserialize(StrDeserializer::new(self.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.probe()?)
    }
}

impl<'de> EnumAccess<'de> for Single<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::new(self.0))?, self))
    }
}

impl<'de> VariantAccess<'de> for Single<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        stop()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value, Error> {
        self.next_value_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Error> {
        stop()
    }

    fn struct_variant<V: Visitor<'de>>(mut self, fields: FieldNames, visitor: V) -> Result<V::Value, Error> {
        self.probe()?.deserialize_struct("", fields, visitor)
    }
}
