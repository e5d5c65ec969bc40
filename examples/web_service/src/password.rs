//! Argon2id with its default cost and a random salt.

use std::sync::Mutex;

use argon2::password_hash::phc::{Output, ParamsString, PasswordHash, Salt};
use argon2::{Algorithm, Argon2, Block, Params, Version};

/// A hash needs 19 MiB. Getting that from the allocator each time can cost more than the hash, by
/// an amount that depends on the thread, and would decide the comparison with `spawn_blocking`.
static SPARE_MEMORY: Mutex<Vec<Vec<Block>>> = Mutex::new(Vec::new());

pub fn hash(password: &str) -> String {
    try_hash(password).expect("the default parameters are valid").to_string()
}

fn try_hash(password: &str) -> anyhow::Result<PasswordHash> {
    let (argon2, salt) = (Argon2::default(), Salt::generate());
    let spare = SPARE_MEMORY.lock().unwrap().pop();
    let mut memory = spare.unwrap_or_else(|| vec![Block::new(); argon2.params().block_count()]);
    let mut hash = [0; Params::DEFAULT_OUTPUT_LEN];
    argon2.hash_password_into_with_memory(password.as_bytes(), &salt, &mut hash, &mut memory)?;
    SPARE_MEMORY.lock().unwrap().push(memory);
    Ok(PasswordHash {
        algorithm: Algorithm::default().ident(),
        version: Some(Version::default().into()),
        params: ParamsString::try_from(argon2.params())?,
        salt: Some(salt),
        hash: Some(Output::new(&hash)?),
    })
}
