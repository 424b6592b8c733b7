//! Verifying and measuring wire forms, for a program's own tests. Each report has its `text` for people.

use callpact::document::Tool;
use callpact::guard::Guard;
use callpact::json_schema::{Export, Import};
use callpact::wire::{Target, Wire, WireTools};
use callpact::{Schema, Value, object};
use callpact_analysis::stats::Stats;
use callpact_analysis::verify::verify;

use crate::{HostError, Result, with_text};

/// One schema or some tools, in a target's form.
pub struct Forms(Vec<Form>);

struct Form {
    tool: Option<String>,
    /// The JSON Schema that its author wrote, if it was written as that.
    written: Option<Value>,
    wire: Wire,
}

impl Form {
    fn label(&self) -> String {
        self.tool.iter().map(|name| format!("{name}: ")).collect()
    }
}

impl Forms {
    /// The form of `schema`, which may have been `written` as JSON Schema.
    pub fn of_schema(schema: &Schema, written: Option<Value>, target: Target) -> Self {
        Self(vec![Form { tool: None, written, wire: schema.wire(target) }])
    }

    /// The forms of a list of tools in any provider's shape.
    pub fn of_list(list: &Value, target: Target) -> Result<Self> {
        let tools = Tool::list(list)?;
        let wired = WireTools::from_tools(target, &tools, &Import::new())?;
        Self::of_tools(tools.into_iter().zip(wired.tools()).map(|(tool, wired)| Form {
            tool: Some(tool.name.into()),
            written: Some(tool.input_schema),
            wire: wired.wire().clone(),
        }))
    }

    /// The forms in which a toolset sends its tools and its answer.
    pub fn of_guard(guard: &Guard) -> Result<Self> {
        let mut forms = Vec::new();
        for tool in guard.tools().chain(guard.offered_answer()) {
            let why = if guard.wire().is_none() {
                "the toolset has no `target`"
            } else {
                "its schema cannot be read"
            };
            let no_form = || HostError::Value(format!("{} has no wire form: {why}", tool.name()));
            let wire = tool.wire().filter(|_| tool.offer().unchecked.is_none()).ok_or_else(no_form)?.clone();
            forms.push(Form { tool: Some(tool.name().into()), written: None, wire });
        }
        Self::of_tools(forms)
    }

    /// A check of no tools could never fail.
    fn of_tools(forms: impl IntoIterator<Item = Form>) -> Result<Self> {
        let forms: Vec<_> = forms.into_iter().collect();
        if forms.is_empty() { Err(HostError::value("there are no tools")) } else { Ok(Self(forms)) }
    }

    /// Checks each form against its original on generated values.
    pub fn verify(&self) -> Result<Value> {
        let (mut schemas, mut lines, mut passed) = (Vec::new(), Vec::new(), true);
        for form in &self.0 {
            let found =
                verify(&form.wire).map_err(|why| HostError::Value(format!("{}{why}", form.label())))?;
            lines.extend(found.lines().into_iter().map(|line| form.label() + &line));
            passed &= found.passed();
            schemas.push(of_tool(form, found.to_json()));
        }
        Ok(with_text(object! { "ok" => passed, "schemas" => schemas }, lines))
    }

    /// The sizes before and after, in all and for each schema.
    pub fn stats(&self) -> Result<Value> {
        let mut all = Vec::new();
        for form in &self.0 {
            let written = match &form.written {
                Some(written) => written.clone(),
                None => form.wire.original().to_json_schema(&Export::default())?,
            };
            all.push(Stats::of(&written, form.wire.schema()));
        }
        let (total, each) = (Stats::total(&all), || self.0.iter().zip(&all));
        let json = object! {
            "before" => total.before.to_json(),
            "after" => total.after.to_json(),
            "schemas" => each().map(|(form, stats)| of_tool(form, stats.to_json())).collect::<Value>(),
        };
        let lines = each().map(|(form, stats)| format!("{}{stats}", form.label()));
        Ok(with_text(json, lines.chain((all.len() > 1).then(|| format!("total: {total}")))))
    }
}

fn of_tool(form: &Form, mut json: Value) -> Value {
    if let Some(members) = json.as_object_mut() {
        members.insert("tool", form.tool.clone().into());
    }
    json
}
