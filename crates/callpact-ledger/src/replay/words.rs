//! A replay's report in words, which the command and the packages share.

use callpact::Value;

use super::{Change, Difference, Report};

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Change {
    /// The request id, what differs, what that was, and what it is now.
    pub fn in_words(&self) -> [String; 4] {
        let is_state = matches!(self.difference, Difference::Refused | Difference::Accepted);
        let what = match &self.difference {
            Difference::Value(path, _) if !path.is_empty() => format!("value at {path}"),
            Difference::Decision(name) => format!("decision {name}"),
            _ if is_state => "state".into(),
            other => other.as_str().into(),
        };
        let side = |value: &Option<Value>| match value {
            None => "absent".into(),
            Some(Value::String(words)) if is_state => words.to_string(),
            Some(value) => value.to_string(),
        };
        [self.request_id.clone(), what, side(&self.before), side(&self.after)]
    }
}

impl Report {
    /// A line for each thing that was not judged, and one that sums up. There are none if there was no call.
    pub fn summary(&self) -> Vec<String> {
        let (total, mut lines) = (self.total(), Vec::new());
        let Some(coverage) = self.coverage() else { return lines };
        for (what, &calls) in &self.unjudged {
            let heading = if self.unproved.contains_key(what) {
                "may have changed, and not judged"
            } else {
                "not judged"
            };
            lines.push(format!("{heading} for {}: {what}", counted(calls, "call")));
        }
        for (why, &calls) in &self.skipped {
            lines.push(format!("skipped for {}: {why}", counted(calls, "call")));
        }
        // Rounded down, so that 100% means every call.
        let percent = (coverage * 1000.0).floor() / 10.0;
        let mut summary = format!(
            "coverage {percent}% of {}, {}",
            counted(total.calls(), "call"),
            counted(self.regressions, "regression")
        );
        for (count, what) in [(self.recovered, "now accepted"), (self.failed, "not answered")] {
            summary.extend((count > 0).then(|| format!(", {count} {what}")));
        }
        if !self.unproved.is_empty() {
            summary += &format!(", {} not judged", counted(self.unproved.len() as u64, "change"));
        } else if total.calls() == total.skipped {
            summary += ", no call judged";
        }
        summary.extend((self.requests > 0).then(|| format!("; {} sent", counted(self.requests, "request"))));
        lines.push(summary);
        lines
    }
}
