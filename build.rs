//! Writes NLTK's lists of stop words as sorted lines. As the crate's arrays of strings, they would
//! have to be relocated at the start of every hook.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets it");
    for code in stop_words::available_languages() {
        let mut words = stop_words::get(code).to_vec();
        words.sort_unstable();
        let list = words.join("\n");
        std::fs::write(Path::new(&folder).join(code), list).expect("OUT_DIR can be written");
    }
}
