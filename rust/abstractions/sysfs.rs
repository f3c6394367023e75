// SPDX-License-Identifier: GPL-2.0

//! Read-only sysfs files for a device that C code creates.

use crate::bindings;
use core::{
    fmt::{Arguments, Display, Write},
    ptr,
};
use kernel::{
    page::PAGE_SIZE,
    prelude::*,
    str::{CString, Formatter},
};

/// What a file shows, before its newline.
type Text = KBox<dyn Display + Send + Sync>;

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
    name: Option<&'static CStr>,
    files: KVec<File>,
}

impl Group {
    /// A subfolder, or with no name the device's own folder.
    pub(crate) fn new(name: Option<&'static CStr>) -> Self {
        Self {
            name,
            files: KVec::new(),
        }
    }

    /// Adds a file that shows `text`, formatted at each read.
    pub(crate) fn add(
        &mut self,
        name: Arguments<'_>,
        text: impl Display + Send + Sync + 'static,
    ) -> Result {
        self.add_boxed(name, KBox::new(text, GFP_KERNEL)?)
    }

    fn add_boxed(&mut self, name: Arguments<'_>, text: Text) -> Result {
        let name = CString::try_from_fmt(name)?;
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

/// Some groups, in the form that C takes them.
///
/// # Invariants
///
/// `list` is a null-terminated array of pointers into `_raw`, whose `attrs` point to null-terminated arrays in
/// `_attributes`, which point into `_groups`. None of them changes.
pub(crate) struct Groups {
    list: KVec<*const bindings::attribute_group>,
    _raw: KVec<bindings::attribute_group>,
    _attributes: KVec<KVec<*mut bindings::attribute>>,
    _groups: KVec<Group>,
}

// SAFETY: The pointers lead only to what it owns, and the texts are `Send`.
unsafe impl Send for Groups {}
// SAFETY: Nothing changes through a shared reference, and the texts are `Sync`.
unsafe impl Sync for Groups {}

impl Groups {
    pub(crate) fn new<const N: usize>(given: [Group; N]) -> Result<Self> {
        let mut groups = KVec::with_capacity(N, GFP_KERNEL)?;
        let mut attributes = KVec::with_capacity(N, GFP_KERNEL)?;
        let mut raw = KVec::with_capacity(N, GFP_KERNEL)?;
        for group in given {
            let mut files = terminated(
                group
                    .files
                    .iter()
                    .map(|file| ptr::from_ref(file).cast_mut().cast()),
                ptr::null_mut(),
            )?;
            let mut entry: bindings::attribute_group = pin_init::zeroed();
            entry.name = group.name.map_or(ptr::null(), |name| name.as_char_ptr());
            entry.__bindgen_anon_2.attrs = files.as_mut_ptr();
            raw.push(entry, GFP_KERNEL)?;
            attributes.push(files, GFP_KERNEL)?;
            groups.push(group, GFP_KERNEL)?;
        }
        let list = terminated(raw.iter().map(ptr::from_ref), ptr::null())?;
        // INVARIANT: Each pointer was taken from a vector that was complete, and moving one does not move its elements.
        Ok(Self {
            list,
            _raw: raw,
            _attributes: attributes,
            _groups: groups,
        })
    }

    /// The array for C, which must stop using it before `self` is dropped.
    pub(super) fn as_ptr(&self) -> *mut *const bindings::attribute_group {
        self.list.as_ptr().cast_mut()
    }
}

fn terminated<T>(items: impl Iterator<Item = T>, end: T) -> Result<KVec<T>> {
    let mut all = KVec::new();
    for item in items.chain([end]) {
        all.push(item, GFP_KERNEL)?;
    }
    Ok(all)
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
    match writeln!(formatter, "{}", &*file.text) {
        Ok(()) => formatter.bytes_written() as isize,
        Err(_) => EFBIG.to_errno() as isize,
    }
}
