//! One mutant for each way of weakening each ordering by one step.

use crate::Mutant;
use crate::scratch::Scratch;

const WEAKENINGS: [(&str, &str); 5] = [
    ("SeqCst", "AcqRel"),
    ("AcqRel", "Acquire"),
    ("AcqRel", "Release"),
    ("Acquire", "Relaxed"),
    ("Release", "Relaxed"),
];

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

pub fn mutants(scratch: &Scratch) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for file in scratch.sources() {
        let source = scratch.read(&file);
        let lines: Vec<_> = source.lines().collect();
        let code = lines
            .iter()
            .enumerate()
            .filter(|(_, line)| !is_comment(line) && !line.starts_with("use "));
        for (number, line) in code {
            for (strong, weak) in WEAKENINGS {
                for (column, _) in line.match_indices(strong) {
                    let (before, after) = (&line[..column], &line[column + strong.len()..]);
                    let changed = format!("{before}std::sync::atomic::Ordering::{weak}{after}");
                    let above = lines[..number].iter().rev().skip_while(|line| !is_comment(line));
                    let mut comment = above.take_while(|line| is_comment(line));
                    mutants.push(Mutant {
                        description: format!("{file}:{} {strong} to {weak}", number + 1),
                        file: file.clone(),
                        text: [&lines[..number], &[&changed], &lines[number + 1..]]
                            .concat()
                            .join("\n"),
                        model: None,
                        may_survive: comment.any(|line| line.contains("NOT MODELLED")),
                    });
                }
            }
        }
    }
    mutants
}
