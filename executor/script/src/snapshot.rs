//! The state of an instance between calls, and the image from which new instances start.

use wasm_encoder::{ConstExpr, DataSection, ExportKind, ExportSection, MemorySection};
use wasmtime::{Engine, Memory, MemoryType, Module, Store};

/// WebAssembly's page.
pub(crate) const PAGE: u64 = 1 << 16;
/// The smallest page of any system. Those that hold only zeros are left out of a snapshot.
const SYSTEM_PAGE: usize = 4096;
/// A mapping costs each program a file descriptor, and saves little on an image of a few pages.
const MAX_COPIED: usize = 32 << 10;

#[derive(Clone, Default)]
#[cfg_attr(feature = "durable", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Snapshot {
    pub(crate) pages: u32,
    /// The rest of the memory is zero.
    pub(crate) runs: Vec<Run>,
    /// The low and high bits of each mutable global.
    pub(crate) globals: Vec<[u64; 2]>,
}

#[derive(Clone)]
#[cfg_attr(feature = "durable", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Run {
    pub(crate) start: u32,
    #[cfg_attr(feature = "durable", serde(with = "serde_bytes"))]
    pub(crate) bytes: Vec<u8>,
}

/// The sizes that a module allows its memory, in pages.
#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub(crate) min: u32,
    pub(crate) max: Option<u32>,
}

impl Default for Declared {
    /// A module with no memory is given an empty one.
    fn default() -> Self {
        Self { min: 0, max: Some(0) }
    }
}

impl Declared {
    pub(crate) fn memory_type(self) -> wasm_encoder::MemoryType {
        wasm_encoder::MemoryType {
            minimum: self.min.into(),
            maximum: self.max.map(u64::from),
            memory64: false,
            shared: false,
            page_size_log2: None,
        }
    }
}

impl Run {
    fn end(&self) -> u64 {
        u64::from(self.start) + self.bytes.len() as u64
    }
}

impl Snapshot {
    pub(crate) fn new(memory: &[u8], globals: Vec<[u64; 2]>) -> Self {
        let mut runs = Vec::<Run>::new();
        for (start, page) in (0..).step_by(SYSTEM_PAGE).zip(memory.chunks(SYSTEM_PAGE)) {
            if page == [0; SYSTEM_PAGE] {
                continue;
            }
            match runs.last_mut() {
                Some(run) if run.end() == u64::from(start) => run.bytes.extend_from_slice(page),
                _ => runs.push(Run { start, bytes: page.to_vec() }),
            }
        }
        Self { pages: (memory.len() as u64 / PAGE) as u32, runs, globals }
    }

    pub(crate) fn is_in_bounds(&self) -> bool {
        self.runs.iter().all(|run| run.end() <= u64::from(self.pages) * PAGE)
    }
}

/// A snapshot, ready to become many instances.
pub(crate) struct Image {
    /// It has no runs if there is a module.
    pub(crate) snapshot: Snapshot,
    /// A module of nothing but a memory and its data, which wasmtime maps copy-on-write.
    mapped: Option<Module>,
    pub(crate) declared: Declared,
}

impl Image {
    pub(crate) fn copied(snapshot: Snapshot, declared: Declared) -> Self {
        Self { snapshot, mapped: None, declared }
    }

    pub(crate) fn shared(
        engine: &Engine,
        mut snapshot: Snapshot,
        declared: Declared,
    ) -> wasmtime::Result<Self> {
        if snapshot.runs.iter().map(|run| run.bytes.len()).sum::<usize>() <= MAX_COPIED {
            return Ok(Self::copied(snapshot, declared));
        }
        let mut data = DataSection::new();
        for run in std::mem::take(&mut snapshot.runs) {
            data.active(0, &ConstExpr::i32_const(run.start as i32), run.bytes);
        }
        let mut wasm = wasm_encoder::Module::new();
        wasm.section(
            MemorySection::new().memory(Declared { min: snapshot.pages, ..declared }.memory_type()),
        );
        wasm.section(ExportSection::new().export("memory", ExportKind::Memory, 0));
        wasm.section(&data);
        let module = Module::from_binary(engine, wasm.as_slice())?;
        module.initialize_copy_on_write_image()?;
        Ok(Self { snapshot, mapped: Some(module), declared })
    }

    pub(crate) fn new_memory<T>(&self, store: &mut Store<T>) -> wasmtime::Result<Memory> {
        if let Some(module) = &self.mapped {
            let instance = wasmtime::Instance::new(&mut *store, module, &[])?;
            return Ok(instance.get_memory(store, "memory").expect("the image exports it"));
        }
        let memory =
            Memory::new(&mut *store, MemoryType::new(self.snapshot.pages, self.declared.max))?;
        for run in &self.snapshot.runs {
            memory.write(&mut *store, run.start as usize, &run.bytes)?;
        }
        Ok(memory)
    }
}
