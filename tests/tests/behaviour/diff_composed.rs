//! The diff of schemas that are composed of others, or too complex to compare whole.

use serde_json::{Value, json};
use tool_core::{Definition, review};

use crate::diff::lines;
use crate::diff_types::{self, is_breaking};
use crate::support::{echo, registry};

fn changes(old: &Value, new: &Value) -> Vec<String> {
    let tool = |parameters: &Value| [Definition::new("find", "Finds.", parameters.clone())];
    lines(&review::diff(&tool(old), &tool(new)))
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// A required `filter`, which is a recursive union of objects that overlap, beside an optional `page`.
fn search(name: &str) -> Value {
    let filter = json!({"$ref": format!("#/$defs/{name}")});
    let all = object(json!({"all": {"type": "array", "items": filter}}));
    let limit = object(json!({"most": {"type": "integer", "maximum": 9}, "unit": {"enum": ["kg"]}}));
    let mut root = object(json!({"filter": filter, "page": {"type": "integer"}}));
    root["required"] = json!(["filter"]);
    root["$defs"] = json!({name: {"anyOf": [all, limit]}});
    root
}

fn edited(edit: impl FnOnce(&mut Value)) -> Value {
    let mut root = search("Filter");
    edit(&mut root);
    root
}

#[test]
fn a_complex_part_hides_no_change_beside_it() {
    let without_page = edited(|root| drop(tool_core::json::take(&mut root["properties"], "page")));
    assert_eq!(
        changes(&search("Filter"), &without_page),
        [r#"Breaking `page`: argument removed {"filter":{},"page":1}"#]
    );
    assert_eq!(changes(&without_page, &search("Filter")), ["Compatible `page`: optional argument added"]);
    assert_eq!(changes(&search("Filter"), &search("Renamed")), [""; 0]);

    let with_other = edited(|root| root["properties"]["other"] = json!({"$ref": "#/$defs/Filter"}));
    assert_eq!(changes(&search("Filter"), &with_other), ["Compatible `other`: optional argument added"]);
    assert!(changes(&with_other, &search("Filter"))[0].starts_with("Breaking `other`: argument removed"));
}

#[test]
fn a_changed_complex_part_is_breaking_unless_it_plainly_only_grows() {
    let with_limit =
        |edit: &dyn Fn(&mut Value)| edited(|root| edit(&mut root["$defs"]["Filter"]["anyOf"][1]));
    let growths: [&dyn Fn(&mut Value); 3] = [
        &|limit| limit["properties"]["most"]["maximum"] = json!(10),
        &|limit| limit["properties"]["unit"]["enum"] = json!(["kg", "lb"]),
        &|limit| limit["properties"]["least"] = json!({"type": "integer"}),
    ];
    for grow in growths {
        let (grown, shrunk) =
            (changes(&search("Filter"), &with_limit(grow)), changes(&with_limit(grow), &search("Filter")));
        assert!(grown.len() == 1 && grown[0].starts_with("Review `filter`"), "{grown:?}");
        assert!(
            shrunk.len() == 1 && shrunk[0].starts_with("Breaking `filter`: changed (undecided"),
            "{shrunk:?}"
        );

        // A value that comes to fit two branches of a `oneOf` is refused.
        let [old, new] = [search("Filter"), with_limit(grow)]
            .map(|root| serde_json::from_str(&root.to_string().replace("anyOf", "oneOf")).unwrap());
        assert!(is_breaking(&changes(&old, &new)));
    }
    let reworded = changes(&search("Filter"), &with_limit(&|limit| limit["description"] = json!("A limit.")));
    assert!(reworded.len() == 1 && reworded[0].starts_with("Review `filter`"), "{reworded:?}");
}

#[test]
fn an_empty_list_of_properties_is_a_free_form_object_below_the_root() {
    let with = |fields: Value| object(json!({"labels": object(fields)}));
    assert!(is_breaking(&changes(&with(json!({})), &with(json!({"team": {"type": "string"}})))));
    assert!(!is_breaking(&changes(&object(json!({"labels": {"type": "object"}})), &with(json!({})))));
    let added = changes(&object(json!({})), &object(json!({"team": {"type": "string"}})));
    assert_eq!(added, ["Compatible `team`: optional argument added"]);
}

#[test]
fn a_property_that_two_parts_describe_has_the_fields_of_both() {
    let parts = |most: u8| {
        let part = |name: &str, most: u8| {
            let mut inner = object(json!({name: {"type": "integer", "maximum": most}}));
            inner["required"] = json!([name]);
            object(json!({"o": inner}))
        };
        (part("a", 9), part("b", most))
    };
    let compositions: [&dyn Fn((Value, Value)) -> Value; 3] = [
        &|(first, second)| json!({"allOf": [first, second]}),
        &|(first, second)| json!({"properties": first["properties"], "allOf": [second]}),
        &|(first, second)| json!({"properties": first["properties"], "$ref": "#/$defs/B", "$defs": {"B": second}}),
    ];
    for compose in compositions {
        let (wide, narrow) = (compose(parts(9)), compose(parts(5)));
        assert!(is_breaking(&changes(&wide, &narrow)), "{wide}");
        let widened = changes(&narrow, &wide);
        assert!(!widened.is_empty() && !is_breaking(&widened), "{wide} {widened:?}");
    }
}

#[test]
fn a_null_that_is_no_longer_dropped_shows_behind_a_reference() {
    let with = |leaf: Value| {
        let tree = json!({"$ref": "#/$defs/Tree"});
        let definitions = json!({"Tree": {"anyOf": [leaf, {"type": "array", "items": tree}]}});
        registry([echo("set", json!({"properties": {"x": tree}, "$defs": definitions}))])
    };
    let (old, new) = (with(json!({"type": "number"})), with(json!({"not": {"type": ["null", "array"]}})));
    assert_eq!(
        diff_types::changes(&old, &new)[0],
        r#"Breaking `x`: null no longer counts as left out {"x":null}"#
    );
}
