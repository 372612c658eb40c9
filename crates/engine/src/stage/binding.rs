//! Gives each object of a plan its memory.

use super::addresses::{local_address, private_address};
use super::{Description, Home, Object, Shared, Stage};
use crate::memory::Trace;
use crate::plan::{ObjectId, Provider, Usage};
use crate::{Argument, Buffer, BufferView, Contents, Error, Form, Reachable};
use kernlens_ir::{GlobalId, ParameterKind, Space, fence};
use std::sync::Arc;

impl Object {
    fn new(home: Home, space: Space, address: u64, size: u64) -> Self {
        Self {
            home,
            space,
            address,
            size,
            start: 0,
            readable: true,
            writable: true,
            polled: false,
            is_traced: false,
            is_for_host: false,
            entry: 0,
            watch: None,
        }
    }

    fn nowhere(space: Space) -> Self {
        Self::new(Home::Nowhere, space, 0, 0)
    }
}

impl<'a> Stage<'a> {
    pub(super) fn bind_objects(&mut self) -> Result<(), Error> {
        let mut addresses = (0..).map(|number| self.program.free_address + number * self.program.spacing);
        for planned in &self.plan.objects {
            let mut description =
                Description { variable: &planned.variable, function: planned.function, is_buffer: false, image: None };
            let object = match planned.provider {
                Provider::Slot(size) => {
                    self.private_sizes.push(size);
                    Object::new(
                        Home::Private(self.private_sizes.len() - 1),
                        Space::Private,
                        private_address(self.objects.len()),
                        size,
                    )
                }
                Provider::Global(id) => self.bind_global(id)?,
                Provider::Parameter(index) => self.bind_argument(index, &mut addresses, &mut description)?,
                Provider::Nothing | Provider::Promoted => Object::nowhere(Space::Private),
            };
            self.add(object, description, planned.usage);
        }
        let own = self.by_address.iter().map(|&id| &self.objects[id as usize]);
        let own: rustc_hash::FxHashSet<_> = own.map(|object| (object.address, object.size)).collect();
        let is_new = |reachable: &&Reachable| !own.contains(&(reachable.address, reachable.view.size));
        for reachable in self.launch.reachable.iter().filter(is_new) {
            let (fence, image) = match &reachable.form {
                Form::Plain => (fence::GLOBAL, None),
                Form::Image(image) => (fence::IMAGE, Some(image)),
                Form::Pipe => (0, None),
            };
            let object = self.share(&reachable.view, reachable.space, reachable.address, fence);
            self.add(
                object,
                Description { variable: &reachable.variable, function: None, is_buffer: reachable.is_buffer, image },
                self.plan.stray_usage,
            );
        }
        self.by_address.sort_by_key(|&id| self.objects[id as usize].address);
        Ok(())
    }

    fn add(&mut self, object: Object, description: Description<'a>, usage: Usage) {
        if let Home::Shared(index) = object.home {
            let layout =
                description.image.map_or(0, |image| image.format.texel_size() | image.pitches[0] | image.pitches[1]);
            let usage = Usage { grain: 1 << (usage.grain | object.start | layout).trailing_zeros(), ..usage };
            self.shared[index].usage = self.shared[index].usage.join(usage);
            self.by_address.push(self.objects.len() as ObjectId);
        }
        self.objects.push(Object { polled: usage.polled, ..object });
        self.descriptions.push(description);
    }

    fn local(&mut self, size: u64) -> Object {
        self.local_sizes.push(size);
        Object::new(Home::Local(self.local_sizes.len() - 1), Space::Local, local_address(self.objects.len()), size)
    }

    /// Objects that are views of one buffer share its entry.
    fn share(&mut self, view: &BufferView, space: Space, address: u64, fence: u64) -> Object {
        let known = self.shared.iter().position(|shared| Arc::ptr_eq(&shared.buffer, &view.buffer));
        let index = known.unwrap_or_else(|| {
            self.shared.push(Shared {
                buffer: view.buffer.clone(),
                usage: Usage::default(),
                fence,
                snapshot: None,
                trace: None,
            });
            self.shared.len() - 1
        });
        let is_traced = view.is_traced || (self.heritage.is_compared && fence != 0 && space != Space::Constant);
        if is_traced {
            self.shared[index].trace.get_or_insert_with(|| Trace::new(view.buffer.size()));
        }
        let writable = view.writable && space != Space::Constant;
        Object {
            start: view.start,
            readable: view.readable,
            writable,
            is_traced,
            is_for_host: view.is_traced,
            entry: view.entry,
            ..Object::new(Home::Shared(index), space, view.address.unwrap_or(address), view.size)
        }
    }

    fn bind_global(&mut self, id: GlobalId) -> Result<Object, Error> {
        let (global, limit) = (&self.program.module.globals[id], self.limits.global_memory);
        if global.space == Space::Local {
            return Ok(self.local(global.size));
        }
        if global.size > limit {
            return Err(Error::Invalid(format!(
                "`{}` is larger than the {limit} bytes of global memory",
                global.variable.name
            )));
        }
        let (address, buffer) = self.program.variable(id)?;
        Ok(self.share(
            &BufferView { writable: !global.read_only, ..BufferView::whole(buffer) },
            global.space,
            address,
            fence::GLOBAL,
        ))
    }

    fn bind_argument(
        &mut self,
        index: usize,
        addresses: &mut impl Iterator<Item = u64>,
        description: &mut Description<'a>,
    ) -> Result<Object, Error> {
        use ParameterKind as Kind;
        let parameter = &self.launch.kernel.parameters[index];
        let mut address = || addresses.next().expect("addresses do not run out");
        description.is_buffer = matches!(parameter.kind, Kind::Pointer(_) | Kind::Pipe);
        Ok(match (parameter.kind, self.launch.arguments.get(index)) {
            (Kind::Pointer(Space::Local), Some(&Argument::Local(size))) => self.local(size),
            (Kind::Pointer(space), Some(Argument::Null)) => Object::nowhere(space),
            (Kind::Pointer(space @ (Space::Global | Space::Constant)), Some(Argument::Buffer(view))) => {
                let object = self.share(view, space, address(), fence::GLOBAL);
                let is_same = |it: &&Object| (it.home, it.start, it.size) == (object.home, object.start, object.size);
                // A buffer that is passed twice has one address.
                let earlier = self.objects.iter().find(is_same).filter(|_| view.address.is_none());
                Object { address: earlier.unwrap_or(&object).address, ..object }
            }
            (Kind::Image(shape), Some(Argument::Image(image))) if image.shape == shape => {
                description.image = Some(image);
                self.share(&image.view, Space::Global, address(), fence::IMAGE)
            }
            (Kind::Pipe, Some(Argument::Pipe(pipe))) => {
                self.share(&BufferView::whole(pipe.buffer.clone()), Space::Global, address(), 0)
            }
            (Kind::Block, Some(Argument::Buffer(view))) => {
                self.share(view, Space::Private, private_address(self.objects.len()), 0)
            }
            (Kind::Record(size), Some(Argument::Value(bytes))) if size == bytes.len() as u64 => {
                let buffer = Arc::new(Buffer::new(bytes.len() as u64, Contents::from(bytes.clone()))?);
                self.share(&BufferView::whole(buffer), Space::Private, private_address(self.objects.len()), 0)
            }
            (Kind::Value(size), Some(Argument::Value(bytes))) if size == bytes.len() as u64 => {
                Object::nowhere(Space::Private)
            }
            (Kind::Sampler | Kind::Queue, Some(Argument::Value(bytes))) if bytes.len() == 8 => {
                Object::nowhere(Space::Private)
            }
            _ => {
                return Err(Error::Invalid(format!(
                    "the argument for `{}` does not fit its type",
                    parameter.variable.name
                )));
            }
        })
    }
}
