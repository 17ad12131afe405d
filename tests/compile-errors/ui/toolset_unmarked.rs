use tool_core::Registry;

struct Shop;

fn main() {
    let _ = Registry::builder().toolset(Shop);
}
