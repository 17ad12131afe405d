//! What the model sees of the tools changes only with a review. It takes no database and no server.

#[test]
fn schemas() {
    tool_core::assert_tools_snapshot!(backend_orders::tools().definitions());
}
