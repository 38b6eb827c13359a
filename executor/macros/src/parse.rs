//! Reads a routine's signature, and the attributes that may stand in its body.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, Expr, FnArg, Ident, ItemFn, LitStr, Meta, Pat, PatIdent, PatType,
    Receiver, ReceiverKind, Result, ReturnType, Safety, Signature, Token, Type, TypeReference,
    Visibility, ext::IdentExt, parse_quote,
};

use crate::fingerprint::fingerprint;

/// How many references `framebeat::routine::Signature` is implemented for.
const MOST_LENT: usize = 6;

pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) signature: Signature,
    /// What saves call it.
    pub(crate) name: String,
    pub(crate) fingerprint: String,
    pub(crate) lent: Vec<LentParameter>,
    pub(crate) kept: Vec<KeptParameter>,
    pub(crate) output: Type,
    pub(crate) body: Block,
}

pub(crate) struct LentParameter {
    /// It is `None` for `_`.
    pub(crate) name: Option<Ident>,
    pub(crate) is_mutable: bool,
    pub(crate) target: Type,
}

pub(crate) struct KeptParameter {
    pub(crate) name: Ident,
    pub(crate) is_mutable: bool,
    pub(crate) migration: Option<Migration>,
    /// The parameter as the new function has it.
    pub(crate) declaration: TokenStream,
}

impl Function {
    pub(crate) fn parse(arguments: TokenStream, item: TokenStream) -> Result<Self> {
        let ItemFn { attrs, vis, sig, block, .. } = syn::parse2(item)?;
        check_qualifiers(&sig)?;
        let mut name = sig.ident.unraw().to_string();
        let read_name = syn::meta::parser(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("write `#[routine]`, or `#[routine(name = \"...\")]`"));
            }
            meta.value()?.parse::<LitStr>().map(|given| name = given.value())
        });
        read_name.parse2(arguments)?;

        let inputs = &sig.inputs;
        let mut function = Self {
            attrs,
            vis,
            name,
            fingerprint: fingerprint(quote!((#inputs) #block)),
            lent: Vec::new(),
            kept: Vec::new(),
            output: match &sig.output {
                ReturnType::Default => parse_quote!(()),
                ReturnType::Type(_, output) => (**output).clone(),
            },
            body: *block,
            signature: sig.clone(),
        };
        refuse_impl_trait(&function.output, "a routine cannot return `impl Trait`; name the type")?;
        for input in sig.inputs {
            let span = input.span();
            match input {
                FnArg::Receiver(receiver) => function.add_receiver(receiver)?,
                FnArg::Typed(parameter) => function.add_parameter(parameter)?,
            }
            if function.lent.len() > MOST_LENT {
                let text = "a routine can be lent six references; gather some in a struct";
                return Err(Error::new(span, text));
            }
        }
        Ok(function)
    }

    fn add_receiver(&mut self, mut receiver: Receiver) -> Result<()> {
        let name = Ident::new("self", receiver.self_token.span);
        match &receiver.kind {
            ReceiverKind::Reference(_, None, mutability) => self.lent.push(LentParameter {
                name: Some(name),
                is_mutable: mutability.is_some(),
                target: parse_quote!(Self),
            }),
            ReceiverKind::Value => self.kept.push(KeptParameter {
                is_mutable: receiver.mutability.is_some(),
                migration: Migration::take(&mut receiver.attrs)?,
                declaration: name.to_token_stream(),
                name,
            }),
            _ => return Err(Error::new_spanned(receiver, "write `self`, `&self` or `&mut self`")),
        }
        Ok(())
    }

    fn add_parameter(&mut self, PatType { mut attrs, pat, ty, .. }: PatType) -> Result<()> {
        refuse_impl_trait(&ty, "a routine cannot take `impl Trait`; add a type parameter")?;
        if let Type::Reference(reference) = ungrouped(&ty) {
            return self.add_lent(&pat, reference);
        }
        let (name, is_mutable) = match &*pat {
            Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, mutability, .. }) => {
                (ident.clone(), mutability.is_some())
            }
            pattern => {
                let name = format_ident!("argument{}", self.kept.len(), span = Span::mixed_site());
                self.body.stmts.insert(0, parse_quote!(let #pattern = #name;));
                (name, false)
            }
        };
        let migration = Migration::take(&mut attrs)?;
        let declaration = quote!(#(#attrs)* #name: #ty);
        self.kept.push(KeptParameter { name, is_mutable, migration, declaration });
        Ok(())
    }

    fn add_lent(&mut self, pattern: &Pat, reference: &TypeReference) -> Result<()> {
        let is_text = matches!(&*reference.elem, Type::Path(path) if path.path.is_ident("str"));
        if is_text || reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident != "_") {
            let text = "a reference parameter is lent anew at each resume, and cannot be kept; \
                        take an owned value, such as a `String`";
            return Err(Error::new_spanned(reference, text));
        }
        let name = match pattern {
            Pat::Wild(_) => None,
            Pat::Ident(PatIdent {
                by_ref: None, mutability: None, subpat: None, ident, ..
            }) => Some(ident.clone()),
            _ => {
                return Err(Error::new_spanned(pattern, "give a reference parameter a plain name"));
            }
        };
        let (is_mutable, target) = (reference.mutability.is_some(), (*reference.elem).clone());
        self.lent.push(LentParameter { name, is_mutable, target });
        Ok(())
    }
}

fn check_qualifiers(signature: &Signature) -> Result<()> {
    if signature.asyncness.is_none() {
        return Err(Error::new_spanned(
            signature.fn_token,
            "a routine is an `async fn`; add `async`",
        ));
    }
    if !matches!(signature.safety, Safety::Default) || signature.abi.is_some() {
        let text = "a routine cannot be `unsafe` or `extern`; write a plain `async fn`";
        return Err(Error::new_spanned(signature.fn_token, text));
    }
    signature.generics.lifetimes().next().map_or(Ok(()), |lifetime| {
        Err(Error::new_spanned(lifetime, "a routine borrows nothing for long; remove the lifetime"))
    })
}

fn refuse_impl_trait(ty: &Type, text: &str) -> Result<()> {
    match ungrouped(ty) {
        Type::ImplTrait(_) => Err(Error::new_spanned(ty, text)),
        Type::Reference(reference) => refuse_impl_trait(&reference.elem, text),
        _ => Ok(()),
    }
}

/// A type that comes from `macro_rules!` is in an invisible group.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

fn take(attrs: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    attrs.iter().position(|attr| attr.path().is_ident(name)).map(|index| attrs.remove(index))
}

/// `#[saved(...)]`: how a local is read from an older save.
#[derive(Clone, Default)]
pub(crate) struct Migration {
    pub(crate) default: Option<Expr>,
    pub(crate) was: Option<LitStr>,
    pub(crate) convert: Option<Expr>,
}

impl Migration {
    pub(crate) fn take(attrs: &mut Vec<Attribute>) -> Result<Option<Self>> {
        let Some(attr) = take(attrs, "saved") else { return Ok(None) };
        let mut rules = Self::default();
        attr.parse_nested_meta(|meta| {
            match meta.path.get_ident().map(Ident::to_string).as_deref() {
                Some("default") if meta.input.peek(Token![=]) => {
                    rules.default = Some(meta.value()?.parse()?);
                }
                Some("default") => {
                    rules.default = Some(parse_quote!(::core::default::Default::default()));
                }
                Some("was") => rules.was = Some(meta.value()?.parse()?),
                Some("convert") => rules.convert = Some(meta.value()?.parse()?),
                _ => return Err(meta.error("write `default`, `was` or `convert`")),
            }
            Ok(())
        })?;
        if rules.convert.is_some() && rules.was.is_none() {
            let text =
                "`convert` needs the local's former name; rename it, and add `was = \"...\"`";
            return Err(Error::new_spanned(attr, text));
        }
        Ok(Some(rules))
    }
}

/// `#[at(...)]`: the name of an await, and then its former keys.
pub(crate) struct AwaitName(pub(crate) Vec<LitStr>);

impl AwaitName {
    pub(crate) fn take(attrs: &mut Vec<Attribute>) -> Result<Option<Self>> {
        let read = |input: ParseStream| {
            let mut keys = vec![input.parse()?];
            while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
                let word: Ident = input.parse()?;
                if word != "was" {
                    return Err(Error::new(word.span(), "write `was = \"...\"`"));
                }
                input.parse::<Token![=]>()?;
                keys.push(input.parse()?);
            }
            Ok(Self(keys))
        };
        take(attrs, "at").map(|attr| attr.parse_args_with(read)).transpose()
    }
}

/// `#[cleanup]`, with its name if it has one.
pub(crate) struct CleanupName(pub(crate) Option<LitStr>);

impl CleanupName {
    pub(crate) fn take(attrs: &mut Vec<Attribute>) -> Result<Option<Self>> {
        let read = |attr: Attribute| match attr.meta {
            Meta::Path(_) => Ok(Self(None)),
            _ => Ok(Self(Some(attr.parse_args()?))),
        };
        take(attrs, "cleanup").map(read).transpose()
    }
}
