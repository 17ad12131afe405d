//! Markdown tables, padded so that they also read well in a terminal.

/// Prints itself when dropped, unless it has no rows.
pub struct Table {
    title: String,
    note: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, note: &str, header: &[&str]) -> Self {
        let header = header.iter().map(|cell| cell.to_string()).collect();
        Self { title: title.into(), note: note.into(), rows: vec![header] }
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.rows.push([name.to_owned()].into_iter().chain(cells).collect());
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        if self.rows.len() == 1 {
            return;
        }
        let width = |at: usize| self.rows.iter().map(|row| row[at].chars().count()).fold(3, usize::max);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let rule = widths.iter().enumerate().map(|(at, width)| "-".repeat(width - 1) + ["-", ":"][at.min(1)]);
        self.rows.insert(1, rule.collect());
        println!("## {}\n\n{}\n", self.title, self.note);
        for row in &self.rows {
            print!("| {:<1$} |", row[0], widths[0]);
            row.iter().zip(&widths).skip(1).for_each(|(cell, width)| print!(" {cell:>width$} |"));
            println!();
        }
        println!();
    }
}

pub fn time(seconds: f64) -> String {
    scaled(seconds * 1e9, 1000.0, &["ns", "µs", "ms", "s"])
}

pub fn bytes(count: usize) -> String {
    if count < 1024 { format!("{count} B") } else { scaled(count as f64 / 1024.0, 1024.0, &["KiB", "MiB"]) }
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}x")
}

fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    if value >= step && units.len() > 1 {
        return scaled(value / step, step, &units[1..]);
    }
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {}", units[0])
}
