use crate::command_line::run;

fn names(arguments: &[&str]) -> Vec<String> {
    let run = run(arguments);
    assert_eq!((run.code, &*run.stderr), (0, ""));
    let lines: Vec<&str> = run.stdout.lines().collect();
    lines[1..lines.len() - 1].iter().map(|row| row.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn search_prints_the_best_matches_first() {
    assert_eq!(names(&["search", "suggest a present for my niece"])[0], "suggest_gifts");
    assert_eq!(names(&["search", "gift", "details", "--limit", "1"]), ["get_gift_details"]);
    assert!(names(&["search", "xylophone"]).is_empty());
}

#[test]
fn search_needs_a_query_and_a_limit_above_zero() {
    assert_eq!(run(&["search"]).code, 2);
    assert_eq!(run(&["search", "gift", "--limit", "0"]).code, 2);
}
