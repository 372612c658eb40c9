//! Two jobs that only a macro can do.

use proc_macro::TokenStream;
use quote::quote;
use std::path::Path;
use syn::{FnArg, ItemFn, LitStr, ReturnType, parse_macro_input};

/// Turns a safe function into an OpenCL entry point of the same name.
///
/// Each argument goes through its type's `Parameter`, which learns its name, and the result through `Answer`. With
/// `#[entry(errcode)]` the function returns its value, and the code goes to a last argument, `errcode_ret`.
#[proc_macro_attribute]
pub fn entry(option: TokenStream, item: TokenStream) -> TokenStream {
    let ItemFn { attrs, sig, block, .. } = parse_macro_input!(item);
    let ReturnType::Type(_, result) = &sig.output else { return quote!(compile_error!("needs a result");).into() };
    let typed = sig.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None });
    let (names, types): (Vec<_>, Vec<_>) = typed.map(|typed| (&typed.pat, &typed.ty)).unzip();
    let (last, errcode_ret) = if option.is_empty() {
        (quote!(), quote!(None))
    } else {
        (quote!(errcode_ret: *mut i32), quote!(Some(errcode_ret)))
    };
    let name = &sig.ident;
    quote! {
        #(#attrs)*
        #[allow(non_snake_case, unsafe_code, clippy::too_many_arguments, reason = "OpenCL fixes the signature")]
        pub unsafe extern "C" fn #name(
            #(#names: <#types as crate::call::Parameter>::Raw,)* #last
        ) -> <#result as crate::call::Answer>::Raw {
            #sig #block
            // SAFETY: the program's side of the OpenCL contract is that its pointers are good for what the call does.
            unsafe {
                crate::call::enter::<#result>(stringify!(#name), #errcode_ret, || {
                    #name(#(crate::call::Parameter::receive(#names, stringify!(#names))?),*)
                })
            }
        }
    }
    .into()
}

/// The bytes of the shared library that Cargo has built beside a dependency's `.rlib`.
///
/// Stable Cargo names that file nowhere but on the compiler's command line, and under `cargo install` its name holds a
/// hash. `cargo check` builds no libraries, and then the bytes are empty.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let prefix = format!("{}=", parse_macro_input!(name as LitStr).value());
    let rlib = std::env::args().find_map(|argument| Some(argument.strip_prefix(&prefix)?.to_owned()));
    match rlib.filter(|path| path.ends_with(".rlib")) {
        Some(rlib) => {
            let library = Path::new(&rlib).with_extension(std::env::consts::DLL_EXTENSION).display().to_string();
            quote!(include_bytes!(#library))
        }
        None => quote!(&[]),
    }
    .into()
}
