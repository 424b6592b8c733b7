//! Rust's test runner cannot skip a test once it has started, so a test that returns early shows as
//! passed. This attribute decides while the test is compiled, when it can still be marked as ignored.

use proc_macro::TokenStream;

/// `#[needs(VARIABLE, ...)]` ignores a test unless each of those environment variables is set.
#[proc_macro_attribute]
pub fn needs(variables: TokenStream, test: TokenStream) -> TokenStream {
    let variables = variables.to_string();
    let variables: Vec<_> = variables.split(',').map(str::trim).collect();
    let mut before = String::new();
    for variable in &variables {
        // `option_env!` tells cargo to compile the test again when the variable changes.
        before += &format!("const _: Option<&str> = option_env!({variable:?});");
    }
    if let Some(absent) = variables.iter().find(|variable| std::env::var_os(variable).is_none()) {
        before += &format!("#[ignore = \"{absent} is not set\"]");
    }
    let mut tokens: TokenStream = before.parse().expect("the names of variables");
    tokens.extend(test);
    tokens
}
