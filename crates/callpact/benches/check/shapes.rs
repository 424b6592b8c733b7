//! Schemas with the features that the five workloads lack, each with a value of one row and one of many.

use callpact::{Value, object};

/// The schema of one row, and the JSON text of the row with a number.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    row_schema: &'static str,
    row: fn(usize) -> String,
}

impl Shape {
    /// The schema and a valid value for so many rows. One row stands alone.
    pub(crate) fn with_rows(&self, count: usize) -> (Value, Value) {
        let json = |text: &str| text.parse::<Value>().expect("JSON");
        let schema = json(self.row_schema);
        if count == 1 {
            return (schema, json(&(self.row)(1)));
        }
        let rows = (0..count).map(|number| json(&(self.row)(number))).collect();
        (object! { "type" => "array", "items" => schema }, rows)
    }
}

pub(crate) const SHAPES: [Shape; 8] = [
    Shape {
        name: "defaults",
        row_schema: r#"{"type": "object", "required": ["query"], "properties": {
            "query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1, "default": 10},
            "sort": {"enum": ["newest", "oldest"], "default": "newest"}, "labels": {"type": "array", "default": []},
            "exact": {"type": "boolean", "default": false}}}"#,
        row: |n| match n % 3 {
            0 => format!(r#"{{"query": "open issues of team {n}", "limit": {}}}"#, n + 1),
            1 => format!(r#"{{"query": "release notes {n}", "exact": true}}"#),
            _ => format!(r#"{{"query": "bug {n}", "sort": "oldest", "labels": ["ui"]}}"#),
        },
    },
    Shape {
        name: "formats",
        row_schema: r#"{"type": "object", "required": ["id", "owner", "due", "link"], "properties": {
            "id": {"type": "string", "format": "uuid"}, "owner": {"type": "string", "format": "email"},
            "due": {"type": "string", "format": "date-time"}, "link": {"type": "string", "format": "uri"}}}"#,
        row: |n| {
            format!(
                r#"{{"id": "{:08x}-e89b-42d3-a456-426614174000", "owner": "user.{n}@mail.example.com",
                "due": "2025-03-{:02}T09:30:00Z", "link": "https://example.com/tasks/{n}?view=full"}}"#,
                n * 7_654_321,
                n % 28 + 1
            )
        },
    },
    Shape {
        name: "patterns",
        row_schema: r#"{"type": "object", "required": ["sku", "slug", "version"], "properties": {
            "sku": {"type": "string", "pattern": "^[A-Z]{3}-\\d{4,6}$"},
            "slug": {"type": "string", "pattern": "^[a-z0-9]+(?:-[a-z0-9]+)*$"},
            "version": {"type": "string", "pattern": "^(latest|v\\d+\\.\\d+)$"}}}"#,
        row: |n| {
            format!(r#"{{"sku": "ABC-{}", "slug": "blue-chair-{n}", "version": "v{}.{n}"}}"#, n + 1000, n % 4)
        },
    },
    Shape {
        name: "plain unions",
        row_schema: r#"{"type": "object", "required": ["to", "body"], "properties": {
            "to": {"anyOf": [
                {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]},
                {"type": "object", "properties": {"phone": {"type": "string"}}, "required": ["phone"]},
                {"type": "object", "required": ["team", "channel"],
                    "properties": {"team": {"type": "integer"}, "channel": {"type": "string"}}}]},
            "body": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
            "retries": {"anyOf": [{"type": "integer"}, {"const": "forever"}, {"type": "null"}]}}}"#,
        row: |n| match n % 3 {
            0 => format!(r#"{{"to": {{"email": "u{n}@example.com"}}, "body": "Hello", "retries": {n}}}"#),
            1 => format!(
                r#"{{"to": {{"team": {n}, "channel": "general"}}, "body": ["a", "b"], "retries": null}}"#
            ),
            _ => format!(r#"{{"to": {{"phone": "+47 555 {n}"}}, "body": "Call me", "retries": "forever"}}"#),
        },
    },
    Shape {
        name: "records",
        row_schema: r#"{"type": "object", "required": ["headers", "counts"], "properties": {
            "headers": {"type": "object", "additionalProperties": {"type": "string"}}, "extra": {"type": "object"},
            "counts": {"type": "object", "additionalProperties": false,
                "patternProperties": {"^[a-z_]+$": {"type": "integer"}}}}}"#,
        row: |n| {
            format!(
                r#"{{"headers": {{"Accept": "*/*", "X-Request-Id": "r{n}", "User-Agent": "agent/1.0"}},
                "extra": {{"trace": true, "span": {{"id": {n}}}}}, "counts": {{"open": {n}, "in_review": 2, "done": 40}}}}"#
            )
        },
    },
    Shape {
        name: "non-ASCII",
        row_schema: r#"{"type": "object", "required": ["題名", "body"], "properties": {
            "題名": {"type": "string", "minLength": 8, "maxLength": 20}, "mood": {"enum": ["良い", "悪い"]},
            "body": {"type": "string", "maxLength": 100}}}"#,
        row: |n| {
            format!(
                r#"{{"題名": "来週の会議について {n}", "mood": "良い",
                "body": "Привет! 資料は「共有」にあります。\nΚαλημέρα 😀 火曜日までに確認してください。"}}"#
            )
        },
    },
    Shape {
        name: "numbers",
        row_schema: r#"{"type": "object", "required": ["price", "weight"], "properties": {
            "price": {"type": "number", "exclusiveMinimum": 0}, "weight": {"type": "number"},
            "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, "count": {"type": "integer"},
            "step": {"type": "integer", "multipleOf": 5}, "level": {"enum": [1, 2, 3]}}}"#,
        row: |n| {
            format!(
                r#"{{"price": {}.99, "weight": 1.{n}e-7, "share": 0.{n}5, "count": {n}.0, "step": {}, "level": {}}}"#,
                n % 3,
                n * 5,
                n % 3 + 1
            )
        },
    },
    Shape {
        name: "tagged unions",
        row_schema: r#"{"oneOf": [
            {"type": "object", "required": ["action", "at"], "properties": {"action": {"const": "click"},
                "at": {"type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}}}}},
            {"type": "object", "required": ["action", "text"], "properties": {"action": {"const": "type"},
                "text": {"type": "string"}, "submit": {"type": "boolean"}}}]}"#,
        row: |n| match n % 2 {
            0 => format!(r#"{{"action": "type", "text": "the answer to question {n}", "submit": false}}"#),
            _ => format!(r#"{{"action": "click", "at": {{"x": {n}, "y": 480}}}}"#),
        },
    },
];
