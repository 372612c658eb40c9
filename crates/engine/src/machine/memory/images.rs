//! Reads and writes images. Their texels go through the checks of any other global memory.

use crate::image::{Addressing, Image, Sampler, Taps};
use crate::machine::Machine;
use crate::memory::Unset;
use crate::plan::{Compute, ImageAccess, Node, Reg, Request, tag};
use crate::races::Mark;
use kernlens_evidence::{Access, Fault, Kind, Misuse, Usage};
use kernlens_ir::{ImageOp, Texel};
use kernlens_lanes::{IntOp, Mask, Operation, Shape, Spare, Width, dispatch, lanes_of, lanes_of_mut};

/// For each component, a value for each lane.
type Texels = [Vec<u32>; 4];

/// One call's reads or writes of one image, by the active lanes.
struct Visit<'a, 'n> {
    node: &'n Node,
    image: &'a Image,
    name: &'a str,
    access: Access,
    coordinates: &'n [Reg],
    has_float_coordinates: bool,
}

fn suffix(texel: Texel) -> &'static str {
    match texel {
        Texel::Float => "f",
        Texel::Signed => "i",
        Texel::Unsigned => "ui",
    }
}

/// The offset and size of each word of a texel.
fn words(size: u64) -> impl Iterator<Item = (u64, u32)> {
    (0..size).step_by(4).map(move |offset| (offset, size.min(4) as u32))
}

impl<'a> Machine<'a> {
    pub(in crate::machine) fn query_image(&mut self, node: &Node, query: ImageOp) {
        let answer = |lane: usize| {
            let image = self.stage.descriptions[tag::object(self.value(node.inputs[0], lane) as u32) as usize].image?;
            Some(match query {
                ImageOp::Size { dimension } => image.extents[usize::from(dimension)],
                ImageOp::Layers => image.extents[image.coordinates() - 1],
                ImageOp::ChannelOrder => image.format.order as u64,
                _ => image.format.ty as u64,
            })
        };
        let lanes = self.active.mask.iter().take(if self.uniform(node.inputs[0]).is_some() { 1 } else { usize::MAX });
        let answers: Vec<_> = lanes.map(|lane| answer(lane).unwrap_or(0)).collect();
        self.registers.fill_from(node.outputs[0], &self.active, answers.iter().copied());
    }

    /// Visits each image with the lanes that use it rightly.
    fn for_each_image(
        &mut self,
        node: &Node,
        how: ImageAccess,
        writes: bool,
        visit: &mut dyn FnMut(&mut Self, &Visit<'a, '_>),
    ) {
        let (coordinates, mut lanes) = (&node.inputs[2..2 + how.coordinates], self.active.mask.clone());
        self.for_each_value(node.inputs[0], self.active.mask.clone(), &mut |machine, tag| {
            let description = &machine.stage.descriptions[tag::object(tag as u32) as usize];
            let Some(image) = description.image.filter(|image| image.coordinates() <= coordinates.len()) else {
                return machine.report(Kind::NullPointer, node.site, &machine.active.mask.clone(), |_, _| {
                    Fault::NullPointer { access: Access { writes, ..Access::read(0) }, address: 0, argument: None }
                });
            };
            let (name, access, coordinates) = (
                &*description.variable.name,
                Access { writes, ..Access::read(image.format.texel_size()) },
                &coordinates[..image.coordinates()],
            );
            let call =
                Visit { node, image, name, access, coordinates, has_float_coordinates: how.has_float_coordinates };
            if image.format.ty.texel() != how.texel {
                let misuse = Misuse::Function {
                    channel_type: image.format.ty.into(),
                    used: suffix(how.texel),
                    needed: suffix(image.format.ty.texel()),
                };
                machine.report_misuse(&call, misuse);
            }
            lanes.clone_from(&machine.active.mask);
            for &coordinate in coordinates {
                machine.report_unset(coordinate, node.site, |_, _| Usage::Address);
                machine.taints.remove_tainted(coordinate, &mut lanes);
            }
            machine.with_lanes(lanes.clone(), |machine| visit(machine, &call));
        });
    }

    fn report_misuse(&mut self, call: &Visit, misuse: Misuse) {
        let lanes = self.active.mask.clone();
        self.report(Kind::AccessViolation, call.node.site, &lanes, |_, _| Fault::ImageMisuse {
            access: call.access,
            image: call.name.to_owned(),
            misuse: misuse.clone(),
        });
    }

    fn report_outside(&mut self, call: &Visit, lanes: &Mask) {
        self.report(Kind::OutOfBounds, call.node.site, lanes, |machine, lane| {
            let read = |bits: u64| {
                if call.has_float_coordinates { f32::from_bits(bits as u32).into() } else { (bits as i32).into() }
            };
            let at = call.coordinates.iter().map(|&coordinate| read(machine.value(coordinate, lane))).collect();
            Fault::OutsideImage {
                access: call.access,
                image: call.name.to_owned(),
                at,
                size: call.image.extents[..call.coordinates.len()].to_vec(),
            }
        });
    }

    /// For integer coordinates.
    fn lanes_outside(&mut self, call: &Visit) -> Mask {
        let mut outside = Mask::none(self.geometry.lanes);
        for (&coordinate, extent) in call.coordinates.iter().zip(call.image.extents) {
            self.lanes_reaching(coordinate, extent).into_iter().for_each(|lanes| outside.add(&lanes));
        }
        outside
    }

    /// The request for the texels at integer coordinates. Their addresses stay affine if the coordinates are.
    fn texel_request(&mut self, call: &Visit) -> Request {
        let [address, scale, next] =
            [Spare::Copied, Spare::Limit, Spare::Tested].map(|spare| self.registers.spare(spare, Width::Wide));
        self.registers.copy(address, call.node.inputs[1], false);
        for (&coordinate, stride) in call.coordinates.iter().zip(call.image.strides()) {
            self.registers.set(scale, Shape::uniform(stride));
            self.compute(&Compute::new(
                Operation::Int(IntOp::SignedIndex, Width::Narrow),
                next,
                [address, coordinate, scale],
                call.node.site,
            ));
            self.registers.copy(address, next, true);
        }
        Request::new(call.node.site, &[call.node.inputs[0], address], call.access, 1)
    }

    pub(in crate::machine) fn write_image(&mut self, node: &Node, how: ImageAccess) {
        let components = &node.inputs[2 + how.coordinates..];
        self.for_each_image(node, how, true, &mut |machine, call| {
            let (outside, mut inside) = (machine.lanes_outside(call), machine.active.mask.clone());
            machine.report_outside(call, &outside);
            inside.remove(&outside);
            machine.with_lanes(inside, |machine| {
                let request = machine.texel_request(call);
                machine.for_each_target(&request, |machine, target| {
                    machine.watch(target, 0..call.access.size, Mark::Write);
                    machine.note_texel_write(target);
                    for (offset, size) in words(call.access.size) {
                        let word = machine.encode(call.image, offset as usize / 4, components);
                        machine.write(target, offset, size, word);
                        machine.taints.clear(word);
                    }
                });
            });
        });
    }

    /// One word of each lane's texel.
    fn encode(&mut self, image: &Image, index: usize, components: &[Reg]) -> Reg {
        let word = self.registers.spare(Spare::Loaded, Width::Narrow);
        let mut lanes = self.registers.take(word);
        lanes_of_mut::<u32>(&mut lanes).fill(0);
        for (field, &component) in image.format.written_fields().into_iter().zip(components) {
            let Some(field) = field.filter(|field| field.word == index) else { continue };
            self.registers.expand(component, &self.geometry);
            let pairs = lanes_of_mut::<u32>(&mut lanes)
                .iter_mut()
                .zip(lanes_of(self.registers.lanes(component)))
                .take(self.active.last + 1);
            dispatch(
                #[inline(always)]
                || {
                    for (word, &bits) in pairs {
                        *word |= field.encode(bits)
                    }
                },
            );
            for lane in self.taints.tainted(component, &self.active.mask).iter().flat_map(Mask::iter) {
                let unset = self.taints.at(component, lane).copied().unwrap_or_default();
                self.taints.set(word, lane, Unset { bits: field.mask().into(), ..unset });
            }
        }
        self.registers.put(word, lanes);
        word
    }

    pub(in crate::machine) fn read_image(&mut self, node: &Node, how: ImageAccess) {
        let mut texels: Texels = std::array::from_fn(|_| vec![0; self.geometry.lanes]);
        self.for_each_image(node, how, false, &mut |machine, call| match node.inputs.get(2 + how.coordinates) {
            Some(&sampler) => machine.for_each_value(sampler, machine.active.mask.clone(), &mut |machine, bits| {
                machine.sample(call, Some(Sampler::from_bits(bits)), &mut texels)
            }),
            None => machine.sample(call, None, &mut texels),
        });
        for (&out, values) in node.outputs.iter().zip(texels) {
            let mut lanes = self.registers.take(out);
            lanes_of_mut(&mut lanes)[..values.len()].copy_from_slice(&values);
            self.registers.put(out, lanes);
        }
    }

    fn check_sampler(&mut self, call: &Visit, sampler: Sampler) {
        let (integers, repeating) = (
            !call.has_float_coordinates,
            if sampler.addressing == Addressing::Repeat { "CLK_ADDRESS_REPEAT" } else { "CLK_ADDRESS_MIRRORED_REPEAT" },
        );
        let misuses = [
            (integers && sampler.is_normalized, "CLK_NORMALIZED_COORDS_TRUE", "integer coordinates"),
            (integers && sampler.is_linear, "CLK_FILTER_LINEAR", "integer coordinates"),
            (sampler.repeats() && !sampler.is_normalized, repeating, "coordinates that are not normalised"),
            (
                sampler.is_linear && call.image.format.ty.texel() != Texel::Float,
                "CLK_FILTER_LINEAR",
                "integer channels",
            ),
        ];
        if let Some((_, setting, with)) = misuses.into_iter().find(|misuse| misuse.0) {
            self.report_misuse(call, Misuse::Sampler { setting, with });
        }
    }

    fn sample(&mut self, call: &Visit, sampler: Option<Sampler>, out: &mut Texels) {
        sampler.into_iter().for_each(|sampler| self.check_sampler(call, sampler));
        if !call.has_float_coordinates && self.lanes_outside(call).is_empty() {
            let request = self.texel_request(call);
            return self.fetch(call, &request, out, None);
        }
        let taps: Vec<_> = (0..call.coordinates.len()).map(|axis| self.taps(call, sampler, axis)).collect();
        let outside = self.active.mask.filter(|lane| taps.iter().any(|axis| axis[lane].is_outside));
        self.report_outside(call, &outside);
        let is_linear = sampler.is_some_and(|sampler| sampler.is_linear)
            && call.has_float_coordinates
            && call.image.format.ty.texel() == Texel::Float;
        let blended = if is_linear { call.image.shape.dimensions() } else { 0 };
        let (address, base) =
            (self.registers.spare(Spare::Copied, Width::Wide), self.value(call.node.inputs[1], self.active.first));
        let request = Request::new(call.node.site, &[call.node.inputs[0], address], call.access, 1);
        for corner in 0..1 << blended {
            let (mut addresses, mut weights, mut inside) =
                (self.registers.take(address), vec![1.0; self.geometry.lanes], vec![true; self.geometry.lanes]);
            lanes_of_mut(&mut addresses).fill(base);
            for (axis, taps) in taps.iter().enumerate() {
                let (side, stride, extent) =
                    (corner >> axis & 1, call.image.strides()[axis], call.image.extents[axis] as u32);
                for (((address, weight), inside), taps) in
                    lanes_of_mut::<u64>(&mut addresses).iter_mut().zip(&mut weights).zip(&mut inside).zip(taps)
                {
                    let index = taps.indices[side] as u32;
                    *address = address.wrapping_add(u64::from(index).wrapping_mul(stride));
                    *weight *= if axis >= blended {
                        1.0
                    } else if side == 1 {
                        taps.weight
                    } else {
                        1.0 - taps.weight
                    };
                    *inside &= index < extent;
                }
            }
            self.registers.put(address, addresses);
            // A texel with no weight is not read, so that it may be unset or being written.
            let read = self.active.mask.filter(|lane| inside[lane] && weights[lane] != 0.0);
            self.with_lanes(read, |machine| machine.fetch(call, &request, out, is_linear.then_some(&weights[..])));
        }
        // The border has the alpha of a texel that stores none, and is otherwise zero.
        if call.image.format.read_fields()[3].is_none() {
            self.active.mask.iter().for_each(|lane| out[3][lane] = opaque(call.image));
        }
    }

    fn taps(&mut self, call: &Visit, sampler: Option<Sampler>, axis: usize) -> Vec<Taps> {
        self.registers.expand(call.coordinates[axis], &self.geometry);
        let (values, extent) = (
            &lanes_of::<u32>(self.registers.lanes(call.coordinates[axis]))[..self.geometry.lanes],
            call.image.extents[axis] as i32,
        );
        let is_layer = axis == call.image.shape.dimensions();
        let sampler = sampler
            .map(|sampler| if is_layer { Sampler { addressing: Addressing::ClampToEdge, ..sampler } } else { sampler })
            .unwrap_or_default();
        let mut taps = vec![Taps::default(); values.len()];
        dispatch(
            #[inline(always)]
            || {
                for (taps, &bits) in taps.iter_mut().zip(values) {
                    *taps = match (call.has_float_coordinates, is_layer) {
                        (false, _) => sampler.taps_at(bits as i32, extent),
                        (true, true) => sampler.taps_at(f32::from_bits(bits).round_ties_even() as i32, extent),
                        (true, false) => sampler.taps(f32::from_bits(bits), extent),
                    };
                }
            },
        );
        taps
    }

    /// Sets the active lanes of `out` to their texels, or adds those with their weights.
    fn fetch(&mut self, call: &Visit, request: &Request, out: &mut Texels, weights: Option<&[f32]>) {
        let (word, fields) = (self.registers.spare(Spare::Loaded, Width::Narrow), call.image.format.read_fields());
        let mut decoded = vec![0; self.geometry.lanes];
        self.for_each_target(request, |machine, target| {
            machine.watch(target, 0..call.access.size, Mark::Read);
            machine.check_texel_read(target, call.name);
            for (offset, size) in words(call.access.size) {
                machine.read(target, offset, size, word);
                machine.registers.expand(word, &machine.geometry);
                for (component, field) in fields.into_iter().enumerate() {
                    let Some(field) = field.filter(|field| field.word as u64 == offset / 4) else { continue };
                    let (words, lanes, out) =
                        (lanes_of(machine.registers.lanes(word)), &machine.active.mask, &mut out[component]);
                    dispatch(
                        #[inline(always)]
                        || {
                            field.decode(words, &mut decoded);
                            accumulate(out, &decoded, weights, lanes);
                        },
                    );
                    for lane in machine.taints.tainted(word, &machine.active.mask).iter().flat_map(Mask::iter) {
                        let unset = machine
                            .taints
                            .at(word, lane)
                            .copied()
                            .filter(|unset| unset.bits & u64::from(field.mask()) != 0);
                        unset.into_iter().for_each(|unset| {
                            machine.taints.set(
                                call.node.outputs[component],
                                lane,
                                Unset { bits: u32::MAX.into(), ..unset },
                            )
                        });
                    }
                }
                machine.taints.clear(word);
            }
        });
        if fields[3].is_none() {
            self.active.mask.iter().for_each(|lane| out[3][lane] = opaque(call.image));
        }
    }
}

fn opaque(image: &Image) -> u32 {
    if image.format.ty.texel() == Texel::Float { 1f32.to_bits() } else { 1 }
}

#[inline(always)]
fn accumulate(out: &mut [u32], values: &[u32], weights: Option<&[f32]>, lanes: &Mask) {
    for (word, (&active, (out, values))) in
        lanes.words().iter().zip(out.chunks_mut(64).zip(values.chunks(64))).enumerate()
    {
        let pairs = out.iter_mut().zip(values).enumerate();
        match weights {
            None => {
                for (lane, (out, &value)) in pairs {
                    *out = if active >> lane & 1 != 0 { value } else { *out };
                }
            }
            Some(weights) => {
                for ((lane, (out, &value)), weight) in pairs.zip(&weights[word * 64..]) {
                    let sum = f32::from_bits(*out) + weight * f32::from_bits(value);
                    *out = if active >> lane & 1 != 0 { sum.to_bits() } else { *out };
                }
            }
        }
    }
}
