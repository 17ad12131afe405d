//! The design lint: a hit and a near miss for each rule.

use serde_json::{Value, json};
use tool_core::review::{Level, lint, lint_rules, load};
use tool_core::{Definition, agent_tool, tools};

use crate::support::{data_folder, echo};

/// A tool from a provider's list, which says nothing of effects.
fn tool(name: &str, description: &str, properties: Value) -> Definition {
    let parameters = json!({"type": "object", "properties": properties});
    serde_json::from_value(json!({"name": name, "description": description, "parameters": parameters}))
        .unwrap()
}

fn bare(name: &str, description: &str) -> Definition {
    tool(name, description, json!({}))
}

fn taking(properties: Value) -> Definition {
    tool("get_parcel", "Tells where a parcel is.", properties)
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn with(definition: Definition, fields: Value) -> Definition {
    let mut definition = json!(definition);
    definition.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(definition).unwrap()
}

/// A tool made with this crate.
fn own(name: &str, options: Value) -> Definition {
    let made: tool_core::Tools = [echo(name, json!({"type": "object"}))].into_iter().collect();
    with(with(made.definitions().remove(0), json!({"description": "Acts on a parcel."})), options)
}

fn mcp(name: &str, description: &str, annotations: Value) -> Definition {
    let tool = json!({"name": name, "description": description, "inputSchema": {"type": "object"}, "annotations": annotations});
    Definition::from_mcp(&tool)
}

#[track_caller]
fn finds(rules: &[&str], tools: &[Definition]) {
    let lint = lint(tools);
    assert_eq!(lint.findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(), rules, "{lint}");
}

#[track_caller]
fn hit(rule: &str, tool: Definition) {
    finds(&[rule], &[tool]);
}

#[track_caller]
fn clean(tool: Definition) {
    finds(&[], &[tool]);
}

#[test]
fn an_invalid_schema_hides_no_other_tool() {
    let broken = taking(json!({"id": {"type": "text", "description": "The parcel."}}));
    finds(&["invalid-schema", "vague-name"], &[broken, bare("process", "Weighs a letter.")]);
    for schema in
        [json!(null), json!(true), json!([]), json!("x"), json!({"type": "array"}), json!({"$ref": "#"})]
    {
        hit("invalid-schema", with(taking(json!({})), json!({"parameters": schema})));
    }
    hit("invalid-schema", with(taking(json!({})), json!({"returns": {"required": 1}})));
    let deep = (0..150).fold(json!({}), |inner, _| json!({"type": "object", "not": inner}));
    let deep = json!({"name": "get_parcel", "description": "Finds a parcel.", "inputSchema": deep});
    hit("invalid-schema", Definition::from_mcp(&deep));
    clean(taking(json!({"next": {"$ref": "#", "description": "The next parcel."}})));
}

#[test]
fn no_json_makes_it_panic() {
    let looping = json!({"$ref": "#/properties/action"});
    let odd = [
        json!(null),
        json!(false),
        json!(-1),
        json!("é: (ü, \u{1b}"),
        json!([[], 1]),
        json!({"": 1}),
        looping,
    ];
    for keyword in ["type", "enum", "$ref", "anyOf", "items", "properties", "description", "default"] {
        for value in &odd {
            let tools = ["", "_", "by", "删除"]
                .map(|name| tool(name, "…", json!({"action": {keyword: value}, "": value})));
            assert!(lint(&tools).has_errors());
        }
    }
}

#[test]
fn names_must_fit_providers_and_prefixes() {
    let named = |name: &str| bare(name, "Reads a file.");
    hit("non-portable-name", named("files.read"));
    hit("non-portable-name", named(&"n".repeat(65)));
    hit("long-name", named(&"n".repeat(49)));
    clean(named(&"n".repeat(48)));
    clean(named("files-read"));
}

#[test]
fn a_secret_is_an_error_and_is_never_repeated() {
    // In parts, so that no scanner takes this file for a leak.
    let value = ["q7Lm2Zp9", "Xv4Tb8Rn", "5Kd3Wc6H"].concat();
    let token = format!("ghp_{value}");
    for leaking in [
        bare("get_parcel", &format!("Finds a parcel. Sends Bearer {value}.")),
        bare("get_parcel", &format!("Reads postgres://shop:{value}@db.corp/parcels.")),
        bare(&token, "Finds a parcel."),
        taking(json!({"api_key": {"type": "string", "default": value}})),
        taking(json!({&token: {"type": format!("\n{token}")}})),
        taking(json!({"mode": text(&format!("One of: {token}, none."))})),
    ] {
        let lint = lint(&[leaking]);
        assert!(
            lint.findings.iter().any(|found| (found.rule, found.level) == ("secret", Level::Error)),
            "{lint}"
        );
        assert!(!format!("{lint}{}", json!(lint)).contains(&value[..8]), "{lint}");
    }
    for harmless in
        ["A token like ghp_xxxxxxxxxxxxxxxxxxxxxxxx.", "postgres://user:password@host/db", "Password: 8-64."]
    {
        clean(taking(json!({"login": text(harmless)})));
    }
}

#[test]
fn internal_hosts_are_found_and_examples_are_not() {
    for host in ["https://internal-api.example.com", "http://10.2.0.7:8080/v1", "parcels.corp"] {
        hit("internal-url", bare("get_parcel", &format!("Finds a parcel through {host}.")));
    }
    clean(bare("get_parcel", "Finds a parcel. See https://international.example.com/internal."));
    clean(taking(json!({"url": text("The page, e.g. http://localhost:3000.")})));
}

#[test]
fn raw_sql_and_shell() {
    hit("raw-power", bare("execute_sql", "Führt jede SQL-Abfrage aus"));
    hit("raw-power", tool("bash", "Gives a terminal.", json!({"command": text("What to type.")})));
    hit("raw-power", tool("read_query", "Reads rows.", json!({"query": text("The SQL query.")})));
    clean(tool("format_sql", "Indents a statement.", json!({"sql": text("The SQL statement.")})));
    clean(tool("run_sql_report", "Runs a saved SQL report.", json!({"report_id": text("The report.")})));
}

#[test]
fn code_in_any_language_is_raw_power() {
    let runs_code = |(name, description, argument, about): (&str, &str, &str, &str)| {
        let found = lint(&[tool(name, description, json!({argument: text(about)}))]).findings;
        found.iter().any(|finding| finding.rule == "raw-power")
    };
    for tool in [
        ("browser_evaluate", "Evaluate JavaScript expression on page or element", "function", "() => { .. }"),
        ("page_evaluate", "Execute JavaScript in the browser console", "script", "What to do."),
        ("evaluate_script", "Evaluate a JavaScript function inside the page.", "function", "A declaration."),
        ("evaluate", "Gives a value from the page.", "expression", "A JavaScript expression."),
        ("eval_js", "Asks the page.", "source", "What to ask."),
        ("redis_eval", "Evaluates a Lua chunk on the server.", "script", "The chunk."),
        ("edit_scene", "Changes the scene.", "body", "The Python code to execute."),
        ("code_interpreter", "Works out an answer.", "code", "What to work out."),
        ("sandbox", "Runs the given code and returns its output.", "code", "What to work out."),
    ] {
        assert!(runs_code(tool), "{tool:?}");
    }
    for tool in [
        ("calculate", "Evaluates an arithmetic expression.", "expression", "The expression to evaluate."),
        ("integrate", "Evaluates the integral of a function.", "function", "The function, such as x^2."),
        ("check_voucher", "Evaluates a discount code.", "code", "The voucher's code."),
        ("format_javascript", "Indents JavaScript.", "code", "The JavaScript code."),
        ("run_job", "Runs a saved job.", "script_name", "The name of the script to run."),
    ] {
        assert!(!runs_code(tool), "{tool:?}");
    }
}

#[test]
fn a_union_belongs_below_the_root() {
    let forms = json!([{"required": ["id"]}, {"required": ["label"]}]);
    for keyword in ["oneOf", "anyOf", "allOf"] {
        let parameters = json!({"type": "object", keyword: forms});
        hit("root-union", taking(json!({})).with_parameters(parameters));
    }
    clean(taking(json!({"parcel": {"description": "Which parcel.", "type": "object", "oneOf": forms}})));
}

#[test]
fn an_imported_tool_is_judged_as_in_its_own_server() {
    let listed = [
        mcp("describe_parcel", "Tells all about a parcel.", json!({})),
        mcp("move_shelf", "Puts a shelf elsewhere.", json!({"destructiveHint": true})),
        mcp("create_order", "Places a new order.", json!({})),
    ];
    let import = |listed: &Definition| {
        let answer = |_, _| async { Ok(tool_core::Content::text("done")) };
        tool_core::Tool::from_definition(listed.clone(), answer).imported().tags(["shop"])
    };
    let imported = listed.iter().map(import).collect::<tool_core::Tools>().definitions();
    finds(&["unkeyed-write"], &listed);
    assert_eq!(lint(&imported), lint(&listed));
    let saved: Vec<Definition> = serde_json::from_value(json!(imported)).unwrap();
    assert_eq!(lint(&saved), lint(&listed));
}

#[test]
fn a_tool_has_one_job() {
    hit(
        "do-everything",
        bare("gift_desk", "Finds presents, shows their details, creates an order and sends a receipt."),
    );
    hit("do-everything", bare("manage_gifts", "Manages the gifts of the shop."));
    let acting =
        |values: Value| tool("parcel_desk", "Acts on a parcel.", json!({"action": {"enum": values}}));
    hit("do-everything", acting(json!(["list", "update"])));
    clean(acting(json!(["get", "list"])));
    clean(bare("get_customer", "Gets a customer's name, orders, posts and charges."));
}

#[test]
fn tools_must_differ_in_meaning() {
    let search = || bare("search_gifts", "Searches gifts by interests.");
    finds(&["overlap"], &[search(), bare("findGifts", "Looks for a present that suits a hobby.")]);
    finds(&["overlap"], &[search(), bare("suggest_gifts", "Finds gifts by interest and budget.")]);
    finds(&["overlap"], &[search(), bare("list_orders", "Searches gifts by interests.")]);
    finds(&[], &[search(), bare("find_gifts", "Finds gifts by code. For interests, use search_gifts.")]);
    finds(&[], &[search(), bare("search_books", "Searches books by interests.")]);
    finds(&[], &[bare("get_user", "Gets a user."), bare("get_users", "Gets users.")]);
    finds(&[], &[bare("usd_to_eur", "Converts USD to EUR."), bare("eur_to_usd", "Converts EUR to USD.")]);
    let by = ["name", "email", "id"]
        .map(|key| bare(&format!("search_users_by_{key}"), &format!("Finds users by {key}.")));
    finds(&["overlap"], &by);
    finds(&[], &by[..2]);
}

#[test]
fn names_and_descriptions_must_say_something() {
    for name in ["search", "doThing", "handler", "process", "func1", "get_data"] {
        hit("vague-name", bare(name, "Weighs a letter."));
    }
    for name in
        ["get_me", "list_actions", "list_runs", "get_settings", "getURLs", "calculate_shipping", "ping"]
    {
        clean(bare(name, "Weighs a letter."));
    }
    for description in ["", "TODO", "Parcel", "Does something useful.", "Sucht Dinge"] {
        hit("vague-description", bare("get_parcel", description));
    }
    clean(bare("get_parcel", "查找包裹的位置"));
}

#[test]
fn arguments_need_descriptions() {
    hit("undescribed-parameter", taking(json!({"q": {"type": "string"}})));
    clean(taking(json!({"unit": {"enum": ["kg", "lb"]}})));
    clean(taking(json!({"to": {"type": "object", "properties": {"city": text("The town.")}}})));
    clean(tool(
        "get_parcel",
        "Finds a parcel.\n\nArgs:\n  code: its number",
        json!({"code": {"type": "string"}}),
    ));
}

#[test]
fn one_argument_must_not_take_everything() {
    hit("catch-all-argument", taking(json!({"text": text("The entire user prompt.")})));
    hit("catch-all-argument", taking(json!({"params": {"type": "object", "description": "The settings."}})));
    clean(taking(json!({"query": text("A word on the label.")})));
    clean(tool("generate_image", "Draws a picture.", json!({"prompt": text("What the user wants to see.")})));
    finds(
        &["vague-name", "vague-description", "undescribed-parameter", "catch-all-argument"],
        &[tool("func1", "Does something", json!({"data": {"type": "string"}}))],
    );
}

#[test]
fn fields_need_types() {
    let beside = |schema: Value| taking(json!({"id": text("The parcel."), "extra": schema}));
    hit("untyped-field", beside(json!({"description": "More."})));
    hit("untyped-field", beside(json!({"description": "More.", "type": "array"})));
    hit(
        "untyped-field",
        beside(json!({"description": "More.", "type": "object", "properties": {"blob": true}})),
    );
    clean(beside(json!({"description": "More.", "anyOf": [{"type": "string"}, {"type": "null"}]})));
}

#[test]
fn closed_lists_belong_in_enums() {
    for listing in [
        "Zustand: offen, bezahlt, oder storniert",
        "Must be one of open, paid.",
        "The stage ('open' or 'paid'). Defaults to open.",
        "Options are:\n- 'open' - not paid yet\n- 'paid' - done",
    ] {
        hit("enum-in-prose", taking(json!({"stage": text(listing)})));
        clean(taking(json!({"stage": {"type": "string", "enum": ["open"], "description": listing}})));
    }
    for open in ["Who gets it (e.g., 'man', 'child').", "Hobbies (golf, art, etc.).", "Owner (user or team)."]
    {
        clean(taking(json!({"stage": text(open)})));
    }
}

#[test]
fn writes_must_be_safe_to_repeat() {
    hit("unkeyed-write", own("stamp_parcel", json!({})));
    for safe in [json!({"idempotent": true}), json!({"idempotency_key": "key"}), json!({"ends_turn": true})] {
        clean(own("stamp_parcel", safe));
    }
    hit("unkeyed-write", bare("create_order", "Places an order."));
    clean(tool("create_order", "Places an order.", json!({"idempotencyKey": text("Unique to this order.")})));
    clean(mcp("create_order", "Places an order.", json!({"idempotentHint": true})));
    clean(bare("create_folder", "Creates a new folder."));
    clean(tool("add_task", "Puts a task on the board.", json!({"task_id": text("The task.")})));
    clean(bare("create_histogram", "Draws a histogram."));
    clean(bare("order_status", "Gets the status of an order."));
}

#[test]
fn destruction_needs_approval() {
    let rule = "unconfirmed-destructive";
    hit(rule, own("shred_parcel", json!({"destructive": true, "idempotent": true})));
    clean(own("shred_parcel", json!({"destructive": true, "idempotent": true, "confirm": "Shred it?"})));
    hit(rule, bare("delete_parcel", "Deletes a parcel."));
    clean(mcp("delete_parcel", "Deletes a parcel.", json!({"destructiveHint": true})));
    clean(bare("truncate_text", "Shortens a text."));
}

fn shelves(count: usize) -> Vec<Definition> {
    (0..count)
        .map(|n| bare(&format!("get_shelf_{n}"), &format!("Counts the parcels on shelf {n}.")))
        .collect()
}

#[test]
fn more_than_twenty_tools_are_reported_once() {
    finds(&[], &shelves(20));
    finds(&["too-many-tools"], &shelves(21));
    finds(&["too-many-tools"], &shelves(1000));
    let mut allowed = shelves(30);
    allowed.push(with(taking(json!({})), json!({"allow": ["too-many-tools"]})));
    finds(&[], &allowed);
}

#[test]
fn a_rule_can_be_allowed_for_one_tool() {
    let allow = |tool, rule: &str| with(tool, json!({"allow": [rule]}));
    let search = || bare("search", "Looks through the manual.");
    finds(&["vague-name"], &[allow(search(), "vague-name"), bare("process", "Weighs a letter.")]);
    finds(&["vague-name", "unknown-allow"], &[allow(search(), "vague_name")]);
    let (a, b) = (bare("search_gifts", "Finds gifts."), bare("find_gifts", "Finds gifts."));
    finds(&[], &[allow(a.clone(), "overlap"), b.clone()]);
    finds(&[], &[a, allow(b, "overlap")]);
}

#[test]
fn well_made_tools_are_clean() {
    /// Durchsucht den Katalog nach Waren. Liefert höchstens zehn Treffer.
    #[agent_tool(read_only)]
    async fn search_products(
        /// Suchwort für Name oder Warengruppe
        query: String,
    ) -> String {
        query
    }
    let mut good = tools![search_products].definitions();
    good.extend([
        bare("read_user_profile", "Liest die öffentlichen Angaben eines Nutzers"),
        bare("update_own_profile", "Aktualisiert die eigenen Angaben"),
        tool(
            "suggest_gifts",
            "Picks presents for a person and a budget.",
            json!({"who": text("Such as a child.")}),
        ),
        tool(
            "get_gift_details",
            "Gives all that is known of one gift.",
            json!({"gift_id": text("Its UUID.")}),
        ),
    ]);
    finds(&[], &good);
}

#[test]
fn the_report_is_text_colour_or_json() {
    let lint = lint(&[tool("a\u{1b}[2J", "Reads a file.", json!({"x\n": {"type": "string"}}))]);
    let plain = lint.to_string();
    assert!(plain.starts_with("error[non-portable-name] `a\\u001b[2J`: "), "{plain}");
    assert!(
        plain.contains("`x\\n` has no description") && plain.ends_with("\n1 error, 1 warning"),
        "{plain}"
    );
    assert!(!plain.contains('\u{1b}') && format!("{lint:#}").contains("\u{1b}[31m"));
    let finding = &json!(lint)["findings"][0];
    assert!(finding.as_object().unwrap().keys().eq(["tool", "rule", "level", "message", "help"]));
    assert_eq!(finding["level"], "error");
}

#[test]
fn every_rule_is_documented() {
    let docs = include_str!("../../../docs/lint.md");
    lint_rules().for_each(|rule| assert!(docs.contains(&format!("| `{rule}` |")), "{rule}"));
}

#[test]
#[ignore = "needs the data set, in GITHUB_MCP_DIR"]
fn github_tools_raise_few_findings_and_no_error() {
    let tools = load(data_folder("GITHUB_MCP_DIR").join("current")).unwrap();
    let lint = lint(&tools);
    println!("{lint}");
    assert_eq!(tools.len(), 117);
    assert!(!lint.has_errors() && lint.findings.len() < 40);
}

#[test]
#[ignore = "needs the data set, in BFCL_DIR"]
fn bfcl_tools_raise_few_findings() {
    let (mut seen, mut findings) = (std::collections::HashSet::new(), std::collections::BTreeSet::new());
    let sets = ["simple_python", "multiple", "parallel", "parallel_multiple"];
    for case in sets.iter().flat_map(|set| crate::bfcl::read_lines(&format!("BFCL_v4_{set}.json"))) {
        let offered: tool_core::Tools =
            case["function"].as_array().unwrap().iter().map(crate::bfcl::tool).collect();
        // Without this crate's result schema, they are as a provider's list has them.
        let tools: Vec<_> =
            offered.definitions().into_iter().map(|tool| with(tool, json!({"result": null}))).collect();
        seen.extend(tools.iter().map(|tool| tool.name().to_owned()));
        let found = lint(&tools).findings.into_iter();
        findings.extend(found.map(|found| format!("{} {}: {}", found.rule, found.tool, found.message)));
    }
    findings.iter().for_each(|finding| println!("{finding}"));
    println!("{} findings on {} tools", findings.len(), seen.len());
    assert!(findings.len() * 5 < seen.len());
}
