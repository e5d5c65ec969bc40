//! One mutant for each way of weakening each ordering by one step.

use crate::{Check, Mutant, scratch};

const WEAKENINGS: [(&str, &str); 5] = [
    ("SeqCst", "AcqRel"),
    ("AcqRel", "Acquire"),
    ("AcqRel", "Release"),
    ("Acquire", "Relaxed"),
    ("Release", "Relaxed"),
];

/// How many lines of code may lie between a comment and an ordering that it is about.
const REACH: usize = 2;

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

fn is_explained(above: &str) -> bool {
    let distance = above.lines().rev().take_while(|line| !is_comment(line)).count();
    let mut comment = above.lines().rev().skip(distance).take_while(|line| is_comment(line));
    distance <= REACH && comment.any(|line| line.contains("NOT MODELLED"))
}

fn mutants_of(file: String) -> Vec<Mutant> {
    let (source, mut mutants) = (scratch::source(&file), Vec::new());
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    for path in source.split(|c| !is_in_name(c)) {
        let start = path.as_ptr().addr() - source.as_ptr().addr();
        let (above, line) = source[..start].rsplit_once('\n').unwrap_or(("", &source[..start]));
        if line.contains("//") || line.trim_start().starts_with("use ") {
            continue;
        }
        let name = path.rsplit(':').next().unwrap();
        for (strong, weak) in WEAKENINGS.into_iter().filter(|(strong, _)| *strong == name) {
            let number = source[..start].matches('\n').count() + 1;
            mutants.push(Mutant {
                description: format!("{file}:{number} {strong} to {weak}"),
                file: file.clone(),
                span: start..start + path.len(),
                replacement: format!("std::sync::atomic::Ordering::{weak}"),
                check: if is_explained(above) { Check::NotModelled } else { Check::AnyModel },
            });
        }
    }
    mutants
}

pub fn mutants() -> impl Iterator<Item = Mutant> {
    scratch::sources().into_iter().flat_map(mutants_of)
}
