//! The places where a tool can stand: under `cfg`, in a macro, in a generic toolset, and in another crate.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tool_core::{Effect, Registry, ToolError, Toolset, agent_tool, tools, toolset};

use crate::Bench;

#[tokio::test]
async fn cfg_picks_tools_on_either_side_of_the_attribute() {
    /// Off.
    #[agent_tool]
    #[cfg(false)]
    async fn version(missing: Missing) {}

    /// On.
    #[agent_tool]
    #[cfg(test)]
    async fn version() -> u8 {
        2
    }

    /// Off.
    #[cfg(false)]
    #[agent_tool]
    async fn wipe(missing: Missing) {}

    let bench = Bench::new(tools![
        version,
        #[cfg(false)]
        wipe
    ]);
    assert_eq!(bench.names(), ["version"]);
    assert_eq!(bench.definition("version").description(), "On.");
    assert_eq!(bench.result("version", json!({})).await, 2);
}

#[tokio::test]
async fn cfg_picks_methods() {
    struct Admin;

    #[toolset]
    impl Admin {
        /// Off.
        #[cfg(false)]
        #[agent_tool]
        async fn version(&self, missing: Missing) {}

        /// On.
        #[agent_tool]
        #[cfg(test)]
        async fn version(&self) -> u8 {
            2
        }

        /// Off, by way of `cfg_attr`.
        #[cfg_attr(test, cfg(false))]
        #[agent_tool]
        async fn wipe(&self, missing: Missing) {}

        // What is compiled out is not checked, so this needs no docs.
        #[agent_tool]
        #[cfg(false)]
        async fn draft(&self) {}
    }

    let bench = Bench::new(Admin.into_tools());
    assert_eq!(bench.names(), ["version"]);
    assert_eq!(bench.result("version", json!({})).await, 2);
}

#[tokio::test]
async fn docs_can_come_from_macros() {
    /// Echoes.
    ///
    #[doc = include_str!("../../fixtures/included.md")]
    #[agent_tool]
    async fn echo(#[doc = concat!("A ", "word.")] word: String) -> String {
        word
    }

    let bench = Bench::new(tools![echo]);
    assert_eq!(
        bench.definition("echo").description(),
        "Echoes.\n\nReads its docs from a file.\n\n- one\n- two"
    );
    assert_eq!(bench.properties("echo")["word"]["description"], "A word.");
    assert_eq!(bench.result("echo", json!({"word": "a"})).await, "a");
}

#[tokio::test]
async fn macro_rules_can_make_tools() {
    macro_rules! tool {
        ($(#[$meta:meta])* $vis:vis $name:ident as $label:literal
         ($($(#[$marker:meta])* $argument:ident: $ty:ty),*) -> $output:ty $body:block) => {
            $(#[$meta])*
            #[agent_tool(name = $label)]
            $vis async fn $name($($(#[$marker])* $argument: $ty),*) -> $output $body
        };
    }
    macro_rules! bounded {
        ($name:ident, $ty:ty, $low:literal, $default:expr, $option:meta) => {
            #[doc = concat!("Takes an ", stringify!($ty), ".")]
            #[agent_tool($option)]
            fn $name(#[arg(min = $low, default = $default)] number: $ty) -> $ty {
                number
            }
        };
    }
    macro_rules! marked {
        ($item:item) => {
            #[agent_tool]
            $item
        };
    }
    tool! {
        /// Joins.
        pub(crate) join as "join-words" (
            /// The head.
            #[arg(min_len = 1)] head: &str,
            tail: Option<&str>,
            #[state] count: &u32
        ) -> Result<String, ToolError> { Ok(format!("{head}{}{count}", tail.unwrap_or("-"))) }
    }
    bounded!(small, i8, -3, 1 + 1, timeout = "5s");
    marked! {
        /// Negates.
        async fn negate(#[arg(default = true)] flag: bool) -> bool { !flag }
    }

    let bench = Bench::new(tools![join, small, negate]);
    assert_eq!(bench.definition("join-words").description(), "Joins.");
    assert_eq!(
        bench.properties("join-words"),
        json!({"head": {"type": "string", "minLength": 1, "description": "The head."}, "tail": {"type": "string"}})
    );
    assert_eq!(bench.result("join-words", json!({"head": "a"})).await, "a-7");
    assert_eq!(bench.definition("small").description(), "Takes an i8.");
    assert_eq!(bench.definition("small").options().timeout.unwrap().to_string(), "5s");
    assert_eq!(bench.properties("small")["number"]["minimum"], -3);
    assert_eq!(bench.result("small", json!({})).await, 2);
    assert_eq!(bench.result("negate", json!({})).await, false);
}

#[tokio::test]
async fn macro_rules_can_make_toolsets() {
    macro_rules! getters {
        ($set:ident: $($(#[$meta:meta])* $name:ident: $ty:ty),*) => {
            struct $set { $($name: $ty),* }

            #[toolset]
            impl $set {
                $($(#[$meta])* async fn $name(&self) -> &$ty { &self.$name })*
            }
        };
    }
    getters!(Person: #[doc = "The age."] #[agent_tool(read_only)] age: u8);

    let bench = Bench::new(Person { age: 30 }.into_tools());
    assert_eq!(bench.definition("age").effect(), Effect::ReadOnly);
    assert_eq!(bench.result("age", json!({})).await, 30);
}

#[expect(dead_code, reason = "these items only take the prelude's names")]
mod shadowed {
    #![no_implicit_prelude]

    struct Result;
    struct Ok;
    struct Err;
    struct Option;
    struct Some;
    struct None;
    struct Box;
    struct String;
    struct Vec;
    trait Default {}
    trait From {}
    trait Send {}
    mod core {}
    mod std {}
    mod tool_core {}

    const WORD: &str = "a";

    /// Counts bytes.
    #[::tool_core::agent_tool]
    pub async fn count(
        #[arg(default = WORD)] word: &str,
        #[arg(default)] bytes: &[u8],
        more: ::std::option::Option<&str>,
    ) -> ::std::result::Result<usize, ::tool_core::ToolError> {
        ::std::result::Result::Ok(word.len() + bytes.len() + more.map_or(0, str::len))
    }

    pub struct Set<T>(pub T);

    #[::tool_core::toolset]
    impl<T> Set<T> {
        /// Says yes.
        #[::tool_core::agent_tool]
        fn agree(&self) -> bool {
            true
        }
    }
}

#[tokio::test]
async fn the_prelude_can_be_shadowed() {
    let bench = Bench::new(tools![shadowed::count].and(shadowed::Set(()).into_tools()));
    assert_eq!(bench.result_type("count"), "integer");
    assert_eq!(bench.result("count", json!({"bytes": [1, 2], "more": "abc"})).await, 6);
    assert_eq!(bench.result("agree", json!({})).await, true);
}

#[tokio::test]
async fn a_generic_toolset_has_a_schema_for_each_instance() {
    struct Shelf<T, const N: usize>([T; N]);

    #[toolset]
    impl<T, const N: usize> Shelf<T, N>
    where
        T: serde::de::DeserializeOwned + Serialize + JsonSchema + PartialEq + Send + Sync,
    {
        const LAST: usize = N - 1;

        /// Gets an item.
        #[agent_tool]
        async fn get(&self, #[arg(max = Self::LAST, default = N - 1)] index: usize) -> &T {
            &self.0[index]
        }

        /// Looks for an item.
        #[agent_tool]
        fn has(&self, item: T) -> bool {
            self.0.contains(&item)
        }

        /// Needs no `self`.
        #[agent_tool]
        async fn capacity() -> usize {
            N
        }
    }

    let (flags, words) = (Shelf([true]).into_tools(), Shelf(["a", "b"].map(String::from)).into_tools());
    let bench = Bench::new(flags.prefix("flags").and(words));
    assert_eq!([bench.result_type("flags_get"), bench.result_type("get")], ["boolean", "string"]);
    assert_eq!(bench.properties("get")["index"]["maximum"], 1);
    assert_eq!(bench.result("get", json!({})).await, "b");
    assert_eq!(bench.result("flags_has", json!({"item": false})).await, false);
    assert_eq!(bench.result("capacity", json!({})).await, 2);
}

#[tokio::test]
async fn a_toolset_in_an_arc_is_shared_with_the_host() {
    struct Counter(AtomicU32);

    #[toolset]
    impl Counter {
        /// Counts up.
        #[agent_tool]
        async fn bump(&self, #[state] step: &u32) {
            self.0.fetch_add(*step, Ordering::Relaxed);
        }
    }

    let counter = Arc::new(Counter(AtomicU32::new(1)));
    let bench = Bench(Registry::builder().state(7_u32).toolset(Arc::clone(&counter)).build().unwrap());
    assert_eq!(bench.properties("bump"), json!({}));
    assert_eq!(bench.call("bump", json!({})).await, json!({"ok": true}));
    assert_eq!(counter.0.load(Ordering::Relaxed), 8);
}

#[tokio::test]
async fn tools_come_from_a_crate_that_renames_its_only_dependency() {
    use fixture_renamed::{Counter, all, double};

    let bench = Bench::new(all().and(tools![double].prefix("own")).and(Counter(1).into_tools()));
    assert_eq!(bench.names(), ["double", "greet", "ping", "old", "own_double", "plus"]);
    assert_eq!(bench.definition("own_double").description(), "Doubles a digit.");
    assert_eq!(bench.result("own_double", json!({})).await, 18);
    assert_eq!(bench.code("double", json!({"digit": 0})).await, "ZERO");
    assert_eq!(bench.result("greet", json!({"marks": ["!"]})).await, "Hello from 7, dear ann!");
    assert_eq!(bench.call("ping", json!({})).await, json!({"ok": true}));
    assert_eq!(bench.result("old", json!({})).await, "old");
    assert_eq!(bench.result("plus", json!({"amount": 2})).await, 3);
    assert_eq!(double(2).await.unwrap(), 4);
}
