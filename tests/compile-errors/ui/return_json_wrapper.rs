use tool_core::{agent_tool, tools};

mod web {
    pub struct Json<T>(pub T);
}

/// Finds an order.
#[agent_tool]
async fn find() -> web::Json<u32> {
    web::Json(1)
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
