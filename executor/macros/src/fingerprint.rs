//! A hash of code, which saves hold. It must never change, whatever the compiler or the platform.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Eight hex digits that ignore layout, trailing commas and the macro's own attributes.
pub(crate) fn fingerprint(tokens: TokenStream) -> String {
    let mut text = String::new();
    write(tokens, &mut text);
    // FNV-1a, with 32 bits.
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", text.bytes().fold(0x811c_9dc5, mix))
}

fn write(tokens: TokenStream, text: &mut String) {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ',' && tokens.peek().is_none() => {}
            TokenTree::Punct(mark)
                if mark.as_char() == '#' && tokens.next_if(is_ours).is_some() => {}
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("( ", ") "),
                    Delimiter::Brace => ("{ ", "} "),
                    Delimiter::Bracket => ("[ ", "] "),
                    Delimiter::None => ("", ""),
                };
                text.push_str(open);
                write(group.stream(), text);
                text.push_str(close);
            }
            word => text.extend([&*word.to_string(), " "]),
        }
    }
}

fn is_ours(attribute: &TokenTree) -> bool {
    let TokenTree::Group(group) = attribute else { return false };
    let name = group.stream().into_iter().next().map(|name| name.to_string());
    matches!(name.as_deref(), Some("at" | "saved" | "cleanup"))
}
