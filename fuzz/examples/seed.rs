//! Writes each fuzz target's starting inputs into `fuzz/corpus`.

use std::fs;

fn main() -> std::io::Result<()> {
    for (name, _) in callpact_fuzz::PROPERTIES {
        let folder = callpact_testkit::repository("fuzz/corpus").join(name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in callpact_fuzz::seeds(name).iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
