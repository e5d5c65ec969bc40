//! For each model, a fault in the logic that it is there to catch.

use crate::Mutant;
use crate::scratch::{Scratch, short};

/// The model, the file, the text to replace, and the fault to put there.
#[rustfmt::skip]
const FAULTS: &[[&str; 4]] = &[
];

pub fn mutants(scratch: &Scratch) -> Vec<Mutant> {
    let mut models: Vec<_> = scratch.models.iter().map(|model| short(model)).collect();
    let mut planted: Vec<_> = FAULTS.iter().map(|[model, ..]| *model).collect();
    models.sort_unstable();
    planted.sort_unstable();
    assert_eq!(models, planted, "each model needs one fault");
    let plant = |&[model, file, sound, faulty]: &[&'static str; 4]| {
        let source = scratch.read(file);
        assert_eq!(source.matches(sound).count(), 1, "{file} must have `{sound}` once");
        Mutant {
            description: format!("{model}, in {file}"),
            file: file.to_owned(),
            text: source.replace(sound, faulty),
            model: Some(model),
            may_survive: false,
        }
    };
    FAULTS.iter().map(plant).collect()
}
