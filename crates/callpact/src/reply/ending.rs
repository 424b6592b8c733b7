//! What can be settled only when a response has ended.

use super::envelope::incomplete;
use super::raw_call::Origin;
use super::turn::Turn;
use super::{ReadOptions, Toolset};
use crate::check::{Code, Error};
use crate::json::Path;
use crate::{Mark, ParseOptions, Repair, RepairCode};

impl Turn {
    /// The turn as it stands once nothing more will come.
    pub(super) fn ended(mut self, tools: &Toolset, options: &ReadOptions) -> Self {
        self.answered_ids = self.calls.extract_if(.., |call| call.is_answered).map(|call| call.id).collect();
        for call in &mut self.calls {
            if let Some(repeated) = call.repeated.as_ref().filter(|it| it.count() > 0) {
                let (code, was) = (RepairCode::CumulativeChunks, (repeated.count() + 1).into());
                call.repairs.push(Repair { code, path: Path::root(), was });
            }
        }
        if let Some(limit) = options.max_tokens.or(self.max_tokens) {
            self.refuse_at_token_limit(limit);
        }
        self.refuse_blank_last_item(tools);
        self
    }

    /// Local servers report a normal end for a reply that they have cut off. Only the count shows that.
    fn refuse_at_token_limit(&mut self, limit: u64) {
        let Some(output) = self.usage.output else { return };
        // Some providers do not count reasoning towards the limit. A count above the limit shows that this
        // one has not applied it, as in a reply of several rounds with its own tools.
        let without_reasoning = output.saturating_sub(self.usage.reasoning.unwrap_or(0));
        if limit > 0 && [output, without_reasoning].contains(&limit) {
            let actual = format!("stopped at its limit of {limit} tokens");
            self.refuse(Error::new(Code::Truncated, Path::root(), "complete output", actual).into());
        }
    }

    /// A local server marks a response and its last call as `completed` even if it was cut off right after
    /// the tool's name. The Responses API writes `{}` for no arguments, so blank ones never came.
    fn refuse_blank_last_item(&mut self, tools: &Toolset) {
        let Some(last) = self.calls.last_mut() else { return };
        if !matches!(last.origin, Origin::Item(_)) || !last.arguments.trim().is_empty() {
            return;
        }
        let namespace = Some(last.namespace.as_str()).filter(|it| !it.is_empty());
        // The strictest level takes blank text only for a tool that declares no key, which can lose nothing.
        let may_need_arguments =
            tools.tool_called(namespace, &last.name).map_or(tools.takes_unlisted_tools(), |tool| {
                let strictest = ParseOptions::default().for_tool(tool.name(), Mark::Destructive);
                tool.offer().unchecked.is_some() || tool.schema().parse_with("", &strictest).is_err()
            });
        if may_need_arguments {
            last.refuse(incomplete("one whose arguments never came"));
        }
    }
}
