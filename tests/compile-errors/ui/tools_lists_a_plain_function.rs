use tool_core::tools;

async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
