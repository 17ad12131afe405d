use tool_core::toolset;

#[toolset]
struct Shop;

fn main() {
    let _ = Shop;
}
