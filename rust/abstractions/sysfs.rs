// SPDX-License-Identifier: GPL-2.0

//! Read-only sysfs files for a device that C code creates.

use crate::bindings;
use core::{
    fmt::{Display, Write},
    ptr,
};
use kernel::{
    page::PAGE_SIZE,
    prelude::*,
    str::{CString, Formatter},
    sync::{Arc, UniqueArc},
};

/// What a file shows, before its newline.
enum Text {
    Fixed(CString),
    Live(KBox<dyn Display + Send + Sync>),
}

/// # Invariants
///
/// `attribute` names the file by a pointer into `_name`, and its `show` is [`show`].
#[repr(C)]
struct File {
    attribute: bindings::device_attribute,
    _name: CString,
    text: Text,
}

/// A folder of files.
pub(crate) struct Group {
    raw: bindings::attribute_group,
    files: KVec<File>,
    attributes: KVec<*mut bindings::attribute>,
}

impl Group {
    /// A subfolder, or with no name the device's own folder.
    pub(crate) fn new(name: Option<&'static CStr>) -> Self {
        let name = name.map_or(ptr::null(), |name| name.as_char_ptr());
        Self {
            raw: bindings::attribute_group {
                name,
                ..pin_init::zeroed()
            },
            files: KVec::new(),
            attributes: KVec::new(),
        }
    }

    /// Adds a file that always shows `text`.
    #[inline(never)]
    pub(crate) fn add(&mut self, name: &str, extension: &str, text: &dyn Display) -> Result {
        self.push(
            name,
            extension,
            Text::Fixed(CString::try_from_fmt(format_args!("{text}"))?),
        )
    }

    /// Adds a file that shows `text`, formatted at each read.
    pub(crate) fn add_live(
        &mut self,
        name: &str,
        text: impl Display + Send + Sync + 'static,
    ) -> Result {
        self.push(name, "", Text::Live(KBox::new(text, GFP_KERNEL)?))
    }

    fn push(&mut self, name: &str, extension: &str, text: Text) -> Result {
        let name = CString::try_from_fmt(format_args!("{name}{extension}"))?;
        let mut attribute: bindings::device_attribute = pin_init::zeroed();
        // SAFETY: The attribute is valid for writes. It gets only a pointer to a static, so it may still move.
        unsafe { bindings::genpmu_sysfs_attr_init(&mut attribute.attr) };
        attribute.attr.name = name.as_char_ptr();
        attribute.attr.mode = 0o444;
        attribute.__bindgen_anon_1.show = Some(show);
        // INVARIANT: The name's bytes are on the heap, so they stay put when it moves.
        Ok(self.files.push(
            File {
                attribute,
                _name: name,
                text,
            },
            GFP_KERNEL,
        )?)
    }
}

/// A device's own folder and two subfolders, in the form that C takes them.
///
/// # Invariants
///
/// `list` is a null-terminated array of pointers to the `raw` of each group. The `attrs` of that point to the group's
/// `attributes`, a null-terminated array of pointers to its `files`. None of them changes or moves.
pub(crate) struct Groups {
    list: [*const bindings::attribute_group; 4],
    groups: [Group; 3],
}

// SAFETY: The pointers lead only to what it owns, and the texts are `Send`.
unsafe impl Send for Groups {}
// SAFETY: Nothing changes through a shared reference, and the texts are `Sync`.
unsafe impl Sync for Groups {}

impl Groups {
    pub(crate) fn new(groups: [Group; 3]) -> Result<Arc<Self>> {
        let mut this = UniqueArc::new(
            Self {
                list: [ptr::null(); 4],
                groups,
            },
            GFP_KERNEL,
        )?;
        let Self { list, groups } = &mut *this;
        for (entry, group) in list.iter_mut().zip(groups) {
            group.attributes = KVec::from_elem(
                ptr::null_mut(),
                group.files.len().saturating_add(1),
                GFP_KERNEL,
            )?;
            for (attribute, file) in group.attributes.iter_mut().zip(&mut group.files) {
                *attribute = ptr::from_mut(file).cast();
            }
            group.raw.__bindgen_anon_2.attrs = group.attributes.as_mut_ptr();
            *entry = &raw const group.raw;
        }
        // INVARIANT: An `Arc` neither moves its contents nor lets them change.
        Ok(this.into())
    }

    /// The array for C, which must stop using it before `self` is dropped.
    pub(super) fn as_ptr(&self) -> *mut *const bindings::attribute_group {
        self.list.as_ptr().cast_mut()
    }
}

/// # Safety
///
/// `attribute` must be that of a live [`File`], and `buffer` a page that nothing else uses.
unsafe extern "C" fn show(
    _: *mut bindings::device,
    attribute: *mut bindings::device_attribute,
    buffer: *mut c_char,
) -> isize {
    // SAFETY: The attribute is the first field of a `File`. sysfs zeroes the page (`sysfs_kf_seq_show`), and wants its
    // last byte left alone.
    let (file, page) = unsafe {
        (
            &*attribute.cast::<File>(),
            core::slice::from_raw_parts_mut(buffer, PAGE_SIZE - 1),
        )
    };
    let mut formatter = Formatter::new(page);
    let written = match &file.text {
        Text::Fixed(text) => writeln!(formatter, "{}", fmt!("{}", &**text)),
        Text::Live(text) => writeln!(formatter, "{}", &**text),
    };
    match written {
        Ok(()) => formatter.bytes_written() as isize,
        Err(_) => EFBIG.to_errno() as isize,
    }
}
