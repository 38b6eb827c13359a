//! Parting a module's code from its state.
//!
//! The module that is compiled imports its memory, exports its mutable globals, and neither copies
//! data nor runs anything when it is instantiated. So the same code serves the first instance,
//! which initialises itself, and all later ones, which start from a snapshot.

use std::collections::BTreeMap;

use wasm_encoder::{
    CodeSection, CustomSection, DataSection, EntityType, ExportKind, ExportSection, ImportSection,
    RawSection, SectionId,
};
use wasmparser::{
    DataKind, ElementItems, ExternalKind, FunctionBody, KnownCustom, Name, NameSectionReader,
    Operator, Parser, Payload, TypeRef,
};

use crate::error::Error;
use crate::limits::Limits;
use crate::snapshot::{Declared, PAGE, Run, Snapshot};

/// The name under which the start function is exported. No C or Rust function has a space in its.
pub(crate) const START_EXPORT: &str = "start function";
// Making an instance takes time for each of these, in a call that nothing preempts.
const MAX_TABLE_ENTRIES: usize = 100_000;
const MAX_IMPORTS: usize = 4096;
const MAX_GLOBALS: usize = 1024;

#[derive(Default)]
pub(crate) struct Rewritten {
    /// Its last import is the memory.
    pub(crate) code: Vec<u8>,
    /// The memory before initialisation. It leaves the globals as the module has them.
    pub(crate) data: Snapshot,
    pub(crate) declared: Declared,
    /// The names under which the mutable globals are exported.
    pub(crate) globals: Vec<String>,
    /// Whether its C library has destructors to run when `main` ends, as far as its names tell.
    pub(crate) has_destructors: bool,
}

impl From<wasmparser::BinaryReaderError> for Rejection {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self(Error::invalid(error))
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

/// Lets `?` convert the parser's errors, without a public `From`.
struct Rejection(Error);

fn unsupported(what: &str) -> Rejection {
    Rejection(Error::invalid(format_args!("it {what}, which scripts may not")))
}

#[derive(Default)]
struct Rewriter {
    output: Rewritten,
    imports: ImportSection,
    exports: ExportSection,
    code: CodeSection,
    segments: DataSection,
    table_entries: u64,
    elements: u64,
}

/// `wasm` must be valid, with one 32-bit memory at most.
pub(crate) fn rewrite(wasm: &[u8], limits: &Limits) -> Result<Rewritten, Error> {
    let mut rewriter = Rewriter::default();
    let (mut sections, mut names) = (BTreeMap::new(), None);
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload.map_err(Error::invalid)?;
        sections.extend(payload.as_section().map(|(id, range)| (id, &wasm[range])));
        // Backtraces need these. No function changes its index.
        if let Payload::CustomSection(section) = &payload
            && section.name() == "name"
        {
            names = Some(CustomSection { name: "name".into(), data: section.data().into() });
        }
        rewriter.read(payload).map_err(|Rejection(error)| error)?;
    }
    let Rewriter { mut output, mut imports, exports, code, segments, table_entries, elements } =
        rewriter;
    let bytes = u64::from(output.data.pages) * PAGE;
    Error::check_size("the initial memory, in bytes,", bytes, limits.memory)?;
    Error::check_size(
        "the number of table entries",
        table_entries.max(elements),
        MAX_TABLE_ENTRIES,
    )?;
    if !output.data.is_in_bounds() {
        return Err(Error::invalid("a data segment lies outside the memory"));
    }
    imports.import("", "memory", output.declared.memory_type());

    let mut module = wasm_encoder::Module::new();
    use SectionId::*;
    for id in [Type, Import, Function, Table, Global, Export, Element, DataCount, Code, Data] {
        match (id, sections.get(&(id as u8))) {
            (Import, _) => module.section(&imports),
            (Export, _) => module.section(&exports),
            (Code, _) => module.section(&code),
            (Data, _) => module.section(&segments),
            (_, Some(data)) => module.section(&RawSection { id: id as u8, data }),
            (_, None) => continue,
        };
    }
    if let Some(names) = &names {
        module.section(names);
    }
    output.code = module.finish();
    Ok(output)
}

/// A module is valid even if its names are not, so the search just ends at an error.
fn names_function(names: NameSectionReader<'_>, wanted: &str) -> bool {
    names.map_while(Result::ok).any(|names| match names {
        Name::Function(names) => {
            names.into_iter().map_while(Result::ok).any(|each| each.name == wanted)
        }
        _ => false,
    })
}

impl Rewriter {
    fn read(&mut self, payload: Payload<'_>) -> Result<(), Rejection> {
        match payload {
            Payload::ImportSection(imports) => {
                Error::check_size("the number of imports", imports.count().into(), MAX_IMPORTS)?;
                for import in imports.into_imports() {
                    let wasmparser::Import { module, name, ty } = import?;
                    let TypeRef::Func(index) = ty else {
                        let name = format!("{module}.{name}");
                        return Err(Rejection(Error::MissingImport { name }));
                    };
                    self.imports.import(module, name, EntityType::Function(index));
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.table_entries += table?.ty.initial;
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    let memory = memory?;
                    let (min, max) = (memory.initial as u32, memory.maximum.map(|max| max as u32));
                    self.output.declared = Declared { min, max };
                    self.output.data.pages = min;
                }
            }
            Payload::GlobalSection(globals) => {
                Error::check_size("the number of globals", globals.count().into(), MAX_GLOBALS)?;
                for (index, global) in (0..).zip(globals) {
                    self.read_global(index, global?.ty)?;
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.exports.export(export.name, ExportKind::Func, export.index);
                    }
                }
            }
            Payload::StartSection { func, .. } => {
                self.exports.export(START_EXPORT, ExportKind::Func, func);
            }
            Payload::ElementSection(segments) => {
                for segment in segments {
                    self.elements += u64::from(match segment?.items {
                        ElementItems::Functions(items) => items.count(),
                        ElementItems::Expressions(_, items) => items.count(),
                    });
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.read_segment(segment?)?;
                }
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    self.output.has_destructors = names_function(names, "__cxa_atexit");
                }
            }
            Payload::CodeSectionEntry(body) => self.read_body(&body)?,
            _ => {}
        }
        Ok(())
    }

    fn read_global(&mut self, index: u32, ty: wasmparser::GlobalType) -> Result<(), Rejection> {
        if ty.mutable {
            if ty.content_type.is_reference_type() {
                return Err(unsupported("keeps a reference in a mutable global"));
            }
            let name = format!("global {index}");
            self.exports.export(&name, ExportKind::Global, index);
            self.output.globals.push(name);
        }
        Ok(())
    }

    fn read_segment(&mut self, segment: wasmparser::Data<'_>) -> Result<(), Rejection> {
        let DataKind::Active { offset_expr, .. } = segment.kind else {
            self.segments.passive(segment.data.iter().copied());
            return Ok(());
        };
        let mut offset = offset_expr.get_operators_reader();
        let (Operator::I32Const { value }, Operator::End) = (offset.read()?, offset.read()?) else {
            return Err(unsupported("computes the address of a data segment"));
        };
        self.output.data.runs.push(Run { start: value as u32, bytes: segment.data.to_vec() });
        // An active segment is empty once it has been copied. This keeps the others' indices.
        self.segments.passive([]);
        Ok(())
    }

    /// wasmtime looks at its fuel only when a function or a loop begins, so the code after the calls
    /// of a deep recursion would run unchecked. An empty loop after each call closes that gap.
    fn read_body(&mut self, body: &FunctionBody<'_>) -> Result<(), Rejection> {
        const EMPTY_LOOP: [u8; 3] = [0x03, 0x40, 0x0b];
        let (bytes, start) = (body.as_bytes(), body.range().start);
        let (mut operators, mut code, mut copied) = (body.get_operators_reader()?, Vec::new(), 0);
        while !operators.eof() {
            let here = operators.original_position() - start;
            match operators.read()? {
                // A snapshot cannot say which segments are gone, so none ever goes.
                Operator::DataDrop { .. } => {
                    code.extend(&bytes[copied..here]);
                    copied = operators.original_position() - start;
                }
                // Nor can it hold function references. Compilers never change a table.
                Operator::TableSet { .. }
                | Operator::TableGrow { .. }
                | Operator::TableFill { .. }
                | Operator::TableCopy { .. }
                | Operator::TableInit { .. } => return Err(unsupported("changes a table")),
                Operator::Call { function_index } if function_index < self.imports.len() => {}
                Operator::Call { .. } | Operator::CallIndirect { .. } => {
                    let end = operators.original_position() - start;
                    code.extend(bytes[copied..end].iter().chain(&EMPTY_LOOP));
                    copied = end;
                }
                _ => {}
            }
        }
        code.extend(&bytes[copied..]);
        self.code.raw(&code);
        Ok(())
    }
}
