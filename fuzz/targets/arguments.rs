//! A tool's name, a line break and its arguments. What runs unrepaired is what serde_json reads.

#![no_main]

use std::sync::LazyLock;

use arbitrary::Unstructured;
use serde_json::json;
use serde_json::value::RawValue;
use tool_core::{Context, Registry, Tool, codes, json};
use tool_core_fuzz::{block_on, seed, zoo};

/// The zoo, and the same schemas as run-time tools.
static REGISTRIES: LazyLock<[Registry; 2]> = LazyLock::new(|| {
    let dynamic = zoo::tools().definitions().into_iter().map(|tool| {
        Tool::dynamic(tool.name(), "Echoes.", tool.parameters().clone(), |arguments, _| async {
            Ok(arguments)
        })
    });
    [Registry::builder().tools(zoo::tools()), Registry::builder().tools(dynamic)]
        .map(|tools| tools.build().unwrap())
});

fn seeds() -> impl Iterator<Item = String> {
    zoo::SAMPLERS.iter().flat_map(|(name, sample)| {
        (1..8_u8).filter_map(move |step| {
            let bytes: Vec<u8> =
                (0..60_u8).map(|position| position.wrapping_mul(step * 18 + 1) | step & 1).collect();
            Some(format!("{name}\n{}", json!({"value": sample(&mut Unstructured::new(&bytes)).ok()?})))
        })
    })
}

libfuzzer_sys::fuzz_target!(init: seed("arguments", seeds()), |input: &str| {
    let Some((name, arguments)) = input.split_once('\n') else { return };
    let [typed, dynamic] =
        REGISTRIES.each_ref().map(|registry| block_on(registry.call(name, arguments, &Context::new())));
    for outcome in [&typed, &dynamic] {
        assert_ne!(outcome.code(), Some(codes::INTERNAL_ERROR), "{:?}", outcome.error());
        serde_json::from_str::<&RawValue>(outcome.json()).unwrap();
    }
    if let Ok(echoed) = typed.parse::<Box<RawValue>>()
        && typed.repairs().is_empty()
        // serde_json takes `-0` for a float, and so refuses it as an integer.
        && !arguments.contains("-0")
        && let Some(expected) = zoo::echoed_by_serde(name, arguments)
    {
        assert!(json::same(echoed.get(), &expected.unwrap()), "{typed}");
    }
});
