//! The least that any reader of a JSON file has to do: read it, and pass over it once. Prints the seconds.

use std::time::Instant;

fn main() -> anyhow::Result<()> {
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let started = Instant::now();
        serde_json::from_str::<serde::de::IgnoredAny>(&std::fs::read_to_string(path)?)?;
        println!("{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}
