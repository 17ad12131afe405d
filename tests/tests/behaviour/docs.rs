use tool_core::{agent_tool, tools};

/// A plan.
///
/// # Examples
///
/// ```
/// let plan = 1;
/// ```
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Plan {
    /// Its [`name`](Plan::name), which is
    /// unique.
    name: String,
}

#[test]
fn rustdoc_becomes_text_for_a_model() {
    /// Loads a [`Plan`](crate::Plan), or a [Plan] from [the store][store], if it
    /// is wrapped like this.
    ///
    /// Keeps rows[0], [0, 1], `__init__`, src/**/*.rs, Vec<String> and <https://example.com>.
    ///
    /// - first item,
    ///   wrapped
    ///   1. inner
    ///   2. inner [`Plan`]
    /// - second
    ///
    /// # Errors
    ///
    /// Never.
    ///
    /// ## More
    ///
    /// Still dropped.
    ///
    /// # Format
    ///
    /// ```json
    /// {"a": 1}
    /// ```
    ///
    /// ```
    /// assert!(true);
    /// ```
    ///
    /// # Arguments
    ///
    /// * `first` - The first,
    ///   wrapped.
    /// * second: The second.
    /// * `third` - Overridden.
    ///
    /// # Panics
    ///
    /// Never.
    ///
    /// [store]: https://example.com/store
    #[agent_tool]
    async fn load(
        first: u8,
        second: u8,
        /// Its own docs win.
        third: u8,
        plan: Plan,
    ) -> String {
        format!("{first} {second} {third} {}", plan.name)
    }

    let tool = tools![load].definitions().remove(0);
    assert_eq!(
        tool.description(),
        "Loads a `Plan`, or a Plan from the store, if it is wrapped like this.\n\n\
         Keeps rows[0], [0, 1], `__init__`, src/**/*.rs, Vec<String> and https://example.com.\n\n\
         - first item, wrapped\n  1. inner\n  2. inner `Plan`\n- second\n\n\
         Format:\n\n```json\n{\"a\": 1}\n```"
    );
    let properties = &tool.parameters()["properties"];
    let described =
        ["first", "second", "third", "plan"].map(|name| properties[name]["description"].as_str().unwrap());
    assert_eq!(described, ["The first, wrapped.", "The second.", "Its own docs win.", "A plan."]);
    assert_eq!(properties["plan"]["properties"]["name"]["description"], "Its `name`, which is unique.");
}

#[test]
fn crlf_block_comments_and_other_scripts_read_like_clean_docs() {
    #[doc = "\u{feff}Ищет заказ\r\nпо номеру.\r\n\r\n- 订单\r\n"]
    #[agent_tool]
    async fn windows() {}

    /**
     * Finds an
     * order.
     */
    #[agent_tool]
    async fn block() {}

    let tools = tools![windows, block].definitions();
    assert_eq!(tools[0].description(), "Ищет заказ по номеру.\n\n- 订单");
    assert_eq!(tools[1].description(), "Finds an order.");
}
