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
        "Loads a `Plan`, or a Plan from [the store](https://example.com/store), if it is wrapped like this.\n\n\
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

/// Checks that each text, as the docs of a function and of a parameter, gives the expected description.
macro_rules! described {
    ($($docs:literal $(=> $expected:literal)?,)*) => {$({
        #[doc = $docs]
        #[agent_tool]
        async fn find(#[doc = $docs] _id: u8) {}

        let expected = [$($expected,)? $docs][0];
        let tool = tools![find].definitions().remove(0);
        assert_eq!(tool.description(), expected);
        assert_eq!(tool.parameters()["properties"]["_id"]["description"], expected);
    })*};
}

#[test]
fn what_was_written_for_the_model_stays() {
    described! {
        r"As in main\.rs. See [syntax](https://docs.rs/regex).",
        r"\*.rs, \\server\share, C:\dir\_x, \\\. and \[0\], \d+\\",
        "Write &amp; for & and &lt; for <.",
        r"Matches [a-z](\d+), [0-9](px), [abc][def], rows[Id] and [`a`, `b`].",
        "[Optional] The name, as in <user@example.com> or <urn:isbn>.",
        "See ![the chart](https://example.com/a.png) and [`glob`](https://docs.rs/glob).",
        "Quote as `` `a` ``, and split at <!-- more --> marks.",
        "Operators:\n\n+ adds\n\n* multiplies\n\n>= compares\n\n---\n\n1. one\n5. five",
        "Sends:\n\n```\n{\"a\": [1]}\n```",
        "Runs:\n\n```\nSELECT count(*) FROM t;\n```\n\n```ignore\ngit log --oneline\n```",
        "Runs:\n\nmake \\\nall",
        "A size.\n\n[default]: 5",
    }
}

#[test]
fn links_to_items_and_doctests_go() {
    described! {
        "A [`Vec<T>`], [`struct@Plan`], [`len`](len), [it](Self::run()) or [x].\n\n[x]: crate::X"
            => "A `Vec<T>`, `Plan`, `len`, it or x.",
        "Adds.\n\n# Examples\n\n```\nadd(1).await?;\n```\n\n# Units\n\nCents." => "Adds.\n\nUnits:\n\nCents.",
        "Adds.\n\n# Examples\n\n```no_run\nadd\n```\n\n```json\n[1]\n```" => "Adds.\n\nExamples:\n\n```json\n[1]\n```",
        "Adds.\n\n<!-- To do. -->" => "Adds.",
    }
}

#[test]
fn types_fields_and_variants_keep_their_text() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    enum Mode {
        #[schemars(description = "One\ntwo")]
        Fast,
        /// As in main\.rs, not a [`Plan`].
        Slow,
    }

    /// See [syntax](https://docs.rs/regex).
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Query {
        #[schemars(description = "One\ntwo\n\n```\n{\"a\": 1}\n```\n# Errors\n* a [Word] \\. &amp;")]
        _filter: String,
    }

    #[agent_tool(description = "One\ntwo \\.")]
    async fn find(
        _query: Query,
        /// How.
        _mode: Mode,
    ) {
    }

    let tool = tools![find].definitions().remove(0);
    let properties = &tool.parameters()["properties"];
    assert_eq!(tool.description(), "One\ntwo \\.");
    assert_eq!(properties["_query"]["description"], "See [syntax](https://docs.rs/regex).");
    assert_eq!(
        properties["_query"]["properties"]["_filter"]["description"],
        "One\ntwo\n\n```\n{\"a\": 1}\n```\n# Errors\n* a [Word] \\. &amp;"
    );
    assert_eq!(
        properties["_mode"]["description"],
        "How.\n- Fast: One\n  two\n- Slow: As in main\\.rs, not a `Plan`."
    );
}

#[test]
fn a_wrap_in_mid_sentence_is_rejoined_in_a_types_docs() {
    /// The filter that each row of the table has to pass before
    /// it is counted. Here is a second sentence, which ends the line.
    /// Short line
    /// - an item of a list that is long enough to be wrapped by
    ///   its author
    /// - another item of the list that is also long enough, and
    /// - the last
    ///
    /// ```text
    /// a line of code that is long enough to look like a wrap
    /// and its next
    /// ```
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Filter {}

    /// Counts.
    #[agent_tool]
    async fn count(_filter: Filter) {}

    assert_eq!(
        tools![count].definitions()[0].parameters()["properties"]["_filter"]["description"],
        "The filter that each row of the table has to pass before it is counted. Here is a second sentence, which \
         ends the line.\nShort line\n- an item of a list that is long enough to be wrapped by its author\n\
         - another item of the list that is also long enough, and\n- the last\n\n\
         ```text\na line of code that is long enough to look like a wrap\nand its next\n```"
    );
}

#[test]
fn one_line_of_docs_reads_as_it_does_before_another_paragraph() {
    macro_rules! check {
        ($($line:literal),*) => {$({
            #[doc = $line]
            #[agent_tool]
            async fn alone() {}

            #[doc = $line]
            ///
            /// More.
            #[agent_tool]
            async fn followed() {}

            let definitions = tools![alone, followed].definitions();
            assert_eq!(format!("{}\n\nMore.", definitions[0].description()), definitions[1].description());
        })*};
    }
    check!("Takes 5% (or $2): is it \"well-known\"; a/b?", "1.   Lists.", "-   Lists.", "See [`Plan`].");
}
