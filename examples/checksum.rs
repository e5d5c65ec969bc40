//! Prints the CRC-32 of each file in a directory: `checksum [DIRECTORY]`, by default this crate's
//! source.
//!
//! A scope hashes the files in parallel, each straight into its own element of a borrowed vector.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, thread};

use handoff_pool::Pool;

thread_local! {
    /// Thread-locals survive between jobs, so each worker allocates one buffer for all its files.
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

fn checksum(path: &Path) -> io::Result<u32> {
    let (mut file, mut hasher) = (File::open(path)?, crc32fast::Hasher::new());
    BUFFER.with_borrow_mut(|buffer| {
        loop {
            match file.read(buffer)? {
                0 => return Ok(hasher.finalize()),
                length => hasher.update(&buffer[..length]),
            }
        }
    })
}

fn main() -> io::Result<()> {
    let given = env::args_os().nth(1).map(PathBuf::from);
    let directory =
        given.clone().unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let mut paths =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.is_file());
    paths.sort();

    let pool = Pool::builder().max_capacity(thread::available_parallelism()?.get()).build()?;
    let mut sums: Vec<_> = paths.iter().map(|_| None).collect();
    pool.scope(|scope| {
        for (path, sum) in paths.iter().zip(&mut sums) {
            // When every worker is busy, this thread takes the file itself.
            scope.start_or_run(move || *sum = Some(checksum(path)));
        }
    });

    for (path, sum) in paths.iter().zip(sums) {
        let sum = sum.expect("the scope waited for every job");
        let sum = sum.map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })?;
        println!("{sum:08x}  {}", path.file_name().unwrap_or_default().to_string_lossy());
        // Only the default files are known to be small enough to read whole.
        if given.is_none() {
            assert_eq!(sum, crc32fast::hash(&fs::read(path)?));
        }
    }
    eprintln!("{} files, {} of them on workers", paths.len(), pool.stats().completed);
    Ok(())
}
