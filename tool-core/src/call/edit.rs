//! Arguments that a person has put in place of the model's.

use std::collections::HashMap;

use serde_json::Value;

use super::Call;
use super::retry::Run;
use crate::{ToolError, json, schema};

impl Call<'_> {
    /// Validates `edit` as a model's arguments would be. `shown` are the arguments that the person started from.
    pub(super) fn validate_edit(&mut self, edit: &Value, shown: &str) -> Result<String, ToolError> {
        let (handler, mut edit) = (self.tool.handler(), edit.clone());
        // A person sees the hidden arguments that are not fixed, and may leave them in, but not change them.
        for member in
            json::members(&handler.without_fixed(shown)).filter(|member| handler.hides(&member.name))
        {
            if edit.get(&*member.name).is_some_and(|value| json::same(&value.to_string(), member.text)) {
                json::take(&mut edit, &member.name);
            }
        }
        refuse_rounded(&edit, self.tool.definition().parameters())?;
        let edit = edit.to_string();
        self.check_size(&edit)?;
        let checked = handler.check(&edit, &self.settings(), self.tool.env(self.context))?;
        self.record.report.repairs = checked.repairs.into();
        self.record.report.edited_arguments = Some(handler.without_fixed(&checked.text).into());
        if self.tool.options().asks.is_empty() {
            return Ok(checked.text);
        }
        let with_answers = handler.with_answers_of(checked.text, shown);
        handler.check_answered(&with_answers, &self.settings(), self.tool.env(self.context))
    }

    /// Puts `edited` in place of the arguments of `run`, about which a person was `asked`.
    ///
    /// It gives the question that their edit answers. There is none if they have not seen all that it rests on: the
    /// question about the old arguments has changed, or a default gives an argument a new value.
    pub(super) async fn follow_edit(
        &self,
        run: &mut Run,
        edited: &str,
        asked: &str,
    ) -> Result<Option<String>, ToolError> {
        let completed = self.tool.handler().fix_edited(edited, &run.arguments)?;
        let shown = std::mem::replace(&mut run.arguments, completed);
        let seen: HashMap<_, _> = json::members(&shown.text)
            .chain(json::members(edited))
            .map(|member| (member.name, member.text))
            .collect();
        let is_all_seen = json::members(&run.arguments.text)
            .all(|member| seen.get(&member.name).is_some_and(|seen| json::same(seen, member.text)));
        let question_now =
            async |arguments| self.question(arguments).await.ok().flatten().map(|question| question.text);
        if is_all_seen && question_now(&shown).await.as_deref() == Some(asked) {
            Ok(question_now(&run.arguments).await)
        } else {
            Ok(None)
        }
    }
}

/// Refuses a person's `answer` if a `Value` may have rounded an integer in it, which would be repaired to another.
pub(super) fn refuse_rounded(answer: &Value, schema: &Value) -> Result<(), ToolError> {
    if schema::has_rounded_integer(answer, schema) {
        let message = "hold a very large number that has lost digits; give it as a string of its digits";
        return Err(ToolError::invalid_at(String::new(), message.to_owned()));
    }
    Ok(())
}
