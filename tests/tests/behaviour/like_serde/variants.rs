//! The keys that a variant's schema does not list.

use super::*;

#[test]
fn an_adjacently_tagged_unit_variant_takes_null_as_its_content() {
    types! {
        #[serde(tag = "kind", content = "data")] enum Body { Empty, Text(String) }
        #[serde(tag = "kind")] enum Internal { Empty, Text { data: String } }
        struct Request { id: u8, #[serde(flatten)] body: Body }
    }
    for subject in [subject!(Body), subject!(flatten Body)] {
        assert!(!subject.tool.definition().parameters().to_string().contains("x-"));
        subject
            .keeps(json!({"kind": "Empty", "data": null}))
            .keeps(json!({"data": null, "kind": "Empty"}))
            .refuses(json!({"kind": "Empty", "data": "a"}), "data: must be left out");
    }
    subject!(Request).keeps(json!({"id": 1, "kind": "Empty", "data": null}));
    subject!(Internal).refuses(json!({"kind": "Empty", "data": null}), "not a known key");
}

#[test]
fn keys_of_two_untagged_variants_are_not_called_unknown() {
    types! {
        #[serde(untagged)] enum By { Id { id: u8 }, Name { name: String, shop: String }, Code { code: u8, shop: String } }
    }
    for subject in [subject!(By), subject!(flatten By)] {
        subject
            .refuses(json!({"id": null, "name": "a", "shop": "s"}), r#"both "id" and "name""#)
            .refuses(json!({"shop": "s", "id": 1}), r#"both "id" and "shop""#)
            .refuses(json!({"id": 1, "nome": "a"}), "nome: is not a known key");
    }
}
