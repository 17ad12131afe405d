use serde_json::{Value, json};
use tool_core::review;
use tool_core_tests::zoo;

fn load(content: impl AsRef<[u8]>) -> Result<Vec<tool_core::Definition>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.json");
    std::fs::write(&path, content).unwrap();
    review::load(path).map_err(|error| error.to_string())
}

#[test]
fn every_wrapping_of_a_tool_reads_the_same() {
    let tool = json!({"name": "ping", "description": "Пинг.", "inputSchema": {"type": "object"}});
    let expected = load(tool.to_string()).unwrap();
    for text in [
        json!([tool]).to_string(),
        json!({"tools": [tool], "nextCursor": null}).to_string(),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}}).to_string(),
        format!("\u{feff}{tool:#}\n").replace('\n', "\r\n"),
        format!("---\nsource: a.rs\nexpression: tool definition\n---\n{:#}\n", json!(expected[0]))
            .replace('\n', "\r\n"),
    ] {
        assert_eq!(load(&text).unwrap(), expected, "{text}");
    }
}

#[test]
fn our_own_forms_read_back_as_no_change() {
    let tools = zoo::tools().definitions();
    assert_eq!(load(json!(tools).to_string()).unwrap(), tools);
    let served = load(tools.iter().map(|tool| tool.to_mcp()).collect::<Value>().to_string()).unwrap();
    assert_eq!(review::diff(&served, &tools).to_string(), "no changes");
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let tool = r#"{"name": "a", "inputSchema": {}}"#;
    for (content, cause) in [
        (b" \n".to_vec(), "it is empty"),
        (tool.as_bytes()[..20].to_vec(), "it is cut off"),
        (b"---\nsource: a".to_vec(), "cut off"),
        (b"name,description".to_vec(), "it is not JSON"),
        (b"\xff\xfe[\0]\0".to_vec(), "UTF-8"),
        (br#"{"name": "left-pad", "description": "A package."}"#.to_vec(), "not a tool"),
        (b"[1, 2]".to_vec(), "not a tool"),
        (format!(r#"[{tool}, {{"inputSchema": {{}}}}]"#).into_bytes(), "tool 2: it has no name"),
        (format!("[{tool}, {tool}]").into_bytes(), "two tools named `a`"),
    ] {
        let error = load(content).unwrap_err();
        assert!(error.contains("tools.json") && error.contains(cause), "{error}");
    }
    let empty = tempfile::tempdir().unwrap();
    assert!(review::load(empty.path()).unwrap_err().to_string().contains("no tool snapshots"));
    assert!(
        review::load(empty.path().join("missing.json")).unwrap_err().to_string().contains("missing.json")
    );
}

#[test]
fn the_cause_of_a_bad_file_is_the_source_and_is_not_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.json");
    let missing = anyhow::Error::from(review::load(&path).unwrap_err());
    assert_eq!(
        missing.root_cause().downcast_ref::<std::io::Error>().unwrap().kind(),
        std::io::ErrorKind::NotFound
    );
    std::fs::write(&path, "[1,\n2 3]").unwrap();
    let malformed = anyhow::Error::from(review::load(&path).unwrap_err());
    assert_eq!(malformed.root_cause().downcast_ref::<serde_json::Error>().unwrap().line(), 2);
    for error in [missing, malformed] {
        assert!(!error.to_string().contains(&error.root_cause().to_string()), "{error}");
    }
}

#[test]
fn a_snapshot_of_version_1_loads_whole_and_what_it_lacks_is_no_change() {
    #[derive(Default, serde::Serialize, schemars::JsonSchema)]
    struct Details {
        id: u32,
        name: String,
        /// In US dollars.
        price: f64,
        description: String,
        min_age: u8,
        in_stock: u32,
    }

    /// Gives one gift's full description, minimum age and stock.
    #[tool_core::agent_tool(read_only, closed_world, tags("catalog"))]
    async fn get_gift_details(
        /// The `id` from an earlier result.
        gift_id: u32,
    ) -> Details {
        Details { id: gift_id, ..Details::default() }
    }

    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/snapshots-v1");
    let old = review::load(&folder).unwrap();
    assert_eq!(old.len(), 3);
    for tool in &old {
        let file = std::fs::read_to_string(folder.join(format!("{}.snap", tool.name()))).unwrap();
        assert!(file.replace("\r\n", "\n").trim_end().ends_with(&format!("{:#}", json!(tool))), "{file}");
        assert_eq!(tool.limits(), None);
    }
    let builder = tool_core::Registry::builder().timeout("none").max_input(1000);
    let new = builder.tools(tool_core::tools![get_gift_details]).build().unwrap().definitions();
    assert_eq!(review::diff(&old[1..2], &new).to_string(), "no changes");
    assert_eq!(review::diff(&new, &old[1..2]).to_string(), "no changes");
}

#[test]
fn every_result_is_saved_without_the_error_schema_and_reads_back_in_the_same_order() {
    for tool in zoo::tools().definitions() {
        let text = json!(tool).to_string();
        assert!(!text.contains("retryable"), "{text}");
        let read = &load(&text).unwrap()[0];
        assert_eq!(read.returns().to_string(), tool.returns().to_string());
        assert_eq!(json!(read).to_string(), text);
    }
}

#[test]
fn a_later_version_is_refused() {
    let error =
        serde_json::from_value::<tool_core::Definition>(json!({"version": 3, "name": "a", "parameters": {}}));
    assert!(error.unwrap_err().to_string().contains("version 3"));
}
