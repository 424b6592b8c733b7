//! The attribute that marks the functions in `bindings/operations`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Hands the function's name, and then the function, to the macro `export!` of the binding that is being compiled.
#[proc_macro_attribute]
pub fn operation(_: TokenStream, function: TokenStream) -> TokenStream {
    let name = function.clone().into_iter().skip_while(|token| token.to_string() != "fn").nth(1);
    let arguments = Group::new(Delimiter::Brace, name.into_iter().chain(function).collect());
    let mut call: TokenStream = "export!".parse().expect("it is the start of a macro's call");
    call.extend([TokenTree::Group(arguments)]);
    call
}
