//! Which variables each block needs from those before it.
//!
//! A block is the code from one entry up to the next await or meeting of branches. It may branch
//! inside. Any mention of a variable counts as a use, so the answer errs only towards keeping.

use std::collections::BTreeSet;

pub(crate) type BlockId = usize;
pub(crate) type VarId = usize;

#[derive(Default)]
struct Block {
    uses: BTreeSet<VarId>,
    declares: BTreeSet<VarId>,
    targets: BTreeSet<BlockId>,
    is_reached: bool,
}

/// The blocks of one routine, and of the bodies inside it.
#[derive(Default)]
pub(crate) struct Flow(Vec<Block>);

impl Flow {
    pub(crate) fn add_block(&mut self) -> BlockId {
        self.0.push(Block::default());
        self.0.len() - 1
    }

    pub(crate) fn add_entry(&mut self) -> BlockId {
        self.0.push(Block { is_reached: true, ..Block::default() });
        self.0.len() - 1
    }

    pub(crate) fn add_use(&mut self, block: BlockId, var: VarId) {
        self.0[block].uses.insert(var);
    }

    pub(crate) fn add_declaration(&mut self, block: BlockId, var: VarId) {
        self.0[block].declares.insert(var);
    }

    /// Blocks are filled in the order of the source, so a block's first jump is known before it is.
    pub(crate) fn add_jump(&mut self, from: BlockId, to: BlockId) {
        self.0[from].targets.insert(to);
        self.0[to].is_reached |= self.0[from].is_reached;
    }

    pub(crate) fn is_reached(&self, block: BlockId) -> bool {
        self.0[block].is_reached
    }

    pub(crate) fn uses(&self, block: BlockId) -> impl Iterator<Item = VarId> {
        self.0[block].uses.iter().copied()
    }

    pub(crate) fn declares(&self, block: BlockId, var: VarId) -> bool {
        self.0[block].declares.contains(&var)
    }

    pub(crate) fn liveness(&self) -> Liveness {
        let mut live = vec![BTreeSet::new(); self.0.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (id, block) in self.0.iter().enumerate().rev() {
                let later = block.targets.iter().flat_map(|&target| &live[target]);
                let needed = later.chain(&block.uses).filter(|var| !block.declares.contains(var));
                let needed: BTreeSet<VarId> = needed.copied().collect();
                has_changed |= needed != live[id];
                live[id] = needed;
            }
        }
        Liveness(live)
    }
}

/// By default, no block needs anything.
#[derive(Default)]
pub(crate) struct Liveness(Vec<BTreeSet<VarId>>);

impl Liveness {
    /// In the order of their declarations.
    pub(crate) fn needed_by(&self, block: BlockId) -> impl Iterator<Item = VarId> {
        self.0.get(block).into_iter().flatten().copied()
    }
}
