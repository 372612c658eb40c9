//! Accesses that are wrong by themselves.

use super::{Words, name, object_name, participle, party, verb};
use crate::plural;
use kernlens_evidence::{Access, Bound, Element, Misuse, Place, Space, WorkItem};

impl Words<'_> {
    pub(super) fn out_of_bounds(&mut self, access: Access, element: &Element, bound: &Bound) {
        let (doer, object, label) = (self.doer(access), object_name(element), format!("{} here", participle(access)));
        let message = match *bound {
            Bound::Object { size, elements } => {
                let extent = elements.map_or_else(|| plural(size, "byte"), |count| plural(count, "element"));
                match u64::try_from(element.offset) {
                    Err(_) => format!("{doer} {}, before the start of {object}", name(element)),
                    Ok(offset) if offset < size => {
                        let past = plural(offset.saturating_add(access.size) - size, "byte");
                        format!(
                            "{doer} {} bytes at {}, {past} past the end of {object}, which has {extent}",
                            access.size,
                            name(element)
                        )
                    }
                    Ok(_) => format!("{doer} {}, but {object} has {extent}", name(element)),
                }
            }
            Bound::Dimension { ref path, length, .. } => {
                format!("{doer} {}, but `{}{path}` has {}", name(element), element.object, plural(length, "element"))
            }
            Bound::Member { ref path, size } => {
                self.finding
                    .notes
                    .push(format!("the pointer was taken from that member, which has {}", plural(size, "byte")));
                format!("{doer} {}, outside `{}{path}`", name(element), element.object)
            }
        };
        self.say(message, &label);
    }

    pub(super) fn wild_pointer(&mut self, access: Access, address: u64) {
        self.say(
            format!("{} address {address:#x}, which lies in no object", self.doer(access)),
            &format!("{} here", participle(access)),
        );
    }

    pub(super) fn null_pointer(&mut self, access: Access, argument: Option<&str>) {
        let through = argument.map_or("a null pointer".into(), |name| format!("`{name}`, which is null"));
        self.say(format!("{} through {through}", self.doer(access)), &format!("{} here", participle(access)));
        if let Some(name) = argument {
            self.help(format!("pass a buffer for `{name}`, or test it before this access"));
        }
    }

    pub(super) fn component_out_of_range(&mut self, index: i64, length: u64) {
        self.say(format!("{} uses component {index} of a vector that has {length}", self.item()), "indexed here");
    }

    pub(super) fn misaligned(&mut self, access: Access, element: &Element, align: u32) {
        let (doer, object, offset) = (self.doer(access), object_name(element), element.offset);
        self.say(
            format!("{doer} byte {offset} of {object} through a pointer that must be aligned to {align} bytes"),
            &format!("{} here", participle(access)),
        );
        if !access.atomic && !access.by_group {
            let function = if access.writes { "vstoren" } else { "vloadn" };
            self.help(format!(
                "`{function}` needs only the alignment of one component; for a scalar, access its bytes"
            ));
        }
    }

    pub(super) fn forbidden(&mut self, access: Access, element: &Element) {
        let only = if access.writes { "read-only" } else { "write-only" };
        self.say(
            format!("{} {}, but {} is {only}", self.doer(access), name(element), object_name(element)),
            &format!("{} here", participle(access)),
        );
    }

    pub(super) fn wrong_space(&mut self, access: Access, element: &Element, pointer: Space) {
        let message = format!(
            "{} {}, which is in {} memory, through a `{pointer}` pointer",
            self.doer(access),
            name(element),
            element.space
        );
        self.say(message, &format!("{} here", participle(access)));
    }

    pub(super) fn dangling(&mut self, access: Access, element: &Element) {
        self.say(
            format!("{} {} after its lifetime has ended", self.doer(access), name(element)),
            &format!("{} here", participle(access)),
        );
        self.also(&element.declared, &format!("{} lives only until the end of this block", object_name(element)));
        self.help("declare it in a block that lasts as long as the pointer is used");
    }

    pub(super) fn outside_image(&mut self, access: Access, image: &str, at: &[f64], size: &[u64]) {
        let at: Vec<_> = at.iter().map(|&coordinate| (coordinate as f32).to_string()).collect();
        let size: Vec<_> = size.iter().map(u64::to_string).collect();
        self.say(
            format!("{} `{image}` at ({}), but it is {}", self.doer(access), at.join(","), size.join("x")),
            &format!("{} here", participle(access)),
        );
        if !access.writes {
            self.help("a sampler with `CLK_ADDRESS_CLAMP_TO_EDGE` or `CLK_ADDRESS_CLAMP` may read outside an image");
        }
    }

    pub(super) fn image_misuse(&mut self, access: Access, image: &str, misuse: &Misuse) {
        let (doer, function) = (self.doer(access), if access.writes { "write_image" } else { "read_image" });
        match misuse {
            Misuse::Function { channel_type, used, needed } => {
                self.say(
                    format!("{doer} `{image}` with `{function}{used}`, but its channels are `CL_{channel_type}`"),
                    "the result is undefined",
                );
                self.help(format!("use `{function}{needed}`"));
            }
            Misuse::Unfenced { written } => {
                self.say(
                    format!("{doer} a texel of `{image}` that it wrote, with no fence between"),
                    "may get the old value",
                );
                self.also(written, "written here");
                self.help("call `atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item)` after the write");
            }
            Misuse::Sampler { setting, with } => self.say(
                format!("{doer} `{image}` with {with} and a sampler that has `{setting}`"),
                "the result is undefined",
            ),
        }
    }

    pub(super) fn alias(
        &mut self,
        access: Access,
        element: &Element,
        pointer: &Element,
        (based, based_place, based_item): (Access, &Place, WorkItem),
    ) {
        let (doer, restricted) = (self.doer(access), object_name(pointer));
        let who = if based_item == self.evidence.item { "also".into() } else { party(based, based_item) };
        let message = format!(
            "{doer} {}, and {who} {} it through the `restrict` pointer {restricted}",
            name(element),
            verb(based)
        );
        self.say(message, &format!("{} here, not through {restricted}", participle(access)));
        self.also(based_place, &format!("{} here through {restricted}", participle(based)));
        self.also(&pointer.declared, "declared `restrict` here");
        self.help("pass memory that does not overlap, or drop `restrict`");
    }

    pub(super) fn dependence(&mut self, access: Access, element: &Element, (earlier, place): (Access, &Place)) {
        let (doer, done) = (self.doer(access), participle(earlier));
        let message = format!("{doer} {}, which an earlier trip of the loop has {done}", name(element));
        self.say(message, &format!("{} here", participle(access)));
        self.also(place, &format!("{done} here, in an earlier trip"));
        self.help("`-Mnodepchk` promises that trips are independent; drop it, or keep the value in a variable");
    }

    pub(super) fn parent_memory(&mut self, access: Access, space: Space) {
        let space = if space == Space::Local { "local" } else { "private" };
        self.say(
            format!("{} the {space} memory of the kernel that enqueued it", self.doer(access)),
            &format!("{} here", participle(access)),
        );
        self.help("let the block capture the value, or a pointer to global memory");
    }

    pub(super) fn foreign_private(&mut self, access: Access) {
        self.say(
            format!("{} the private memory of another work-item", self.doer(access)),
            &format!("{} here", participle(access)),
        );
        self.help("share the data through local or global memory");
    }
}
