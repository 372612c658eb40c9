//! Rewrites OpenGL ES shaders, word by word, into what glslang can turn into SPIR-V.
//!
//! glslang needs version 3.10 for that, and lacks the extensions that read the framebuffer. No line moves.

use super::glslang::Task;
use crate::spirv::{COLORS, LAST_COLOR, LAST_DEPTH, PIXEL_LOCAL, PIXEL_LOCAL_OUT};
use kernlens_ir::shader::Stage;
use rustc_hash::FxHashSet;

/// Goes before a user's name that has a meaning in version 3.10, or an extension that must seem unknown.
pub const RENAMED: &str = "kernlens_renamed_";

/// The keywords and functions that version 3.00 added, and those that 3.10 did.
const NEW_IN_300: &str = "layout centroid smooth case uint uvec2 uvec3 uvec4 mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 \
    mat4x2 mat4x3 mat4x4 sinh cosh tanh asinh acosh atanh trunc round roundEven modf isnan isinf floatBitsToInt \
    floatBitsToUint intBitsToFloat uintBitsToFloat packSnorm2x16 unpackSnorm2x16 packUnorm2x16 unpackUnorm2x16 \
    packHalf2x16 unpackHalf2x16 outerProduct transpose determinant inverse texture textureSize textureProj textureLod \
    textureOffset texelFetch textureProjLod textureGrad textureProjGrad sample patch filter common active partition \
    resource subroutine noperspective coherent restrict readonly writeonly";
const NEW_IN_310: &str = "buffer shared precise frexp ldexp packUnorm4x8 packSnorm4x8 unpackUnorm4x8 unpackSnorm4x8 \
    bitfieldExtract bitfieldInsert bitfieldReverse bitCount findLSB findMSB textureGather imageSize fma";

/// Extensions whose features are written out here.
const EMULATED: [&str; 8] = [
    "GL_EXT_draw_buffers",
    "GL_EXT_shader_pixel_local_storage",
    "GL_EXT_shader_framebuffer_fetch",
    "GL_EXT_shader_framebuffer_fetch_non_coherent",
    "GL_ARM_shader_framebuffer_fetch",
    "GL_ARM_shader_framebuffer_fetch_depth_stencil",
    "GL_OES_EGL_image_external",
    "GL_OES_EGL_image_external_essl3",
];
/// Extensions of version 1.00 that are part of 3.10.
const ABSORBED: [&str; 5] = [
    "GL_OES_standard_derivatives",
    "GL_OES_texture_3D",
    "GL_EXT_shader_texture_lod",
    "GL_EXT_frag_depth",
    "GL_EXT_shadow_samplers",
];
/// glslang follows `#include` only after this.
pub const ALLOW_INCLUDES: &str = "#extension GL_GOOGLE_include_directive : enable";
const OTHER_VENDORS: [&str; 4] = ["GL_NV_", "GL_AMD_", "GL_INTEL_", "GL_QCOM_"];

pub struct Translator<'a> {
    pub version: u32,
    pub stage: Stage,
    pub lacking: &'a [&'a str],
    /// What glslang is to do with the result.
    pub task: Task,
}

pub struct Translation {
    pub text: String,
    /// Whether an output is declared `inout`.
    pub fetches_outputs: bool,
}

/// Comments, words, quoted names, and single other characters.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let length = match text.chars().next()? {
            _ if text.starts_with("//") => text.find('\n'),
            _ if text.starts_with("/*") => text[2..].find("*/").map(|end| end + 4),
            '"' => text[1..].find(['"', '\n']).map(|end| end + 1 + usize::from(text[end + 1..].starts_with('"'))),
            first if is_word(first) => text.find(|c| !is_word(c)),
            first => Some(first.len_utf8()),
        };
        let token;
        (token, text) = text.split_at(length.unwrap_or(text.len()));
        Some(token)
    })
}

pub fn is_blank(token: &str) -> bool {
    token.trim().is_empty() || token.starts_with("//") || token.starts_with("/*")
}

pub fn has_includes(text: &str) -> bool {
    let mut last = "";
    let mut words = tokens(text).filter(|token| !is_blank(token));
    words.any(|word| std::mem::replace(&mut last, word) == "#" && word == "include")
}

/// Whether words that are read here may come from a header or a macro, or stand in a part that is left out.
pub fn needs_preprocessing(text: &str, stage: Stage) -> bool {
    let has = |wanted: &[&str]| tokens(text).any(|word| wanted.contains(&word));
    let is_delicate = match stage {
        Stage::Vertex => has(&["location"]),
        Stage::Fragment => has(&["inout"]),
        _ => false,
    };
    has_includes(text) || (is_delicate && has(&["define", "endif"]))
}

/// Those of each declaration that gives a location.
pub fn words_beside_locations(text: &str) -> FxHashSet<&str> {
    let words: Vec<_> = tokens(text).filter(|token| !is_blank(token)).collect();
    let declarations = words.split(|word| [";", "}"].contains(word));
    let gives_location = |words: &&[&str]| words.contains(&"layout") && words.contains(&"location");
    declarations.filter(gives_location).flatten().copied().collect()
}

/// A block of pixel local storage becomes a buffer, whose name starts with this.
pub fn pixel_local_prefix(qualifier: &str) -> Option<&'static str> {
    match qualifier {
        "__pixel_localEXT" | "__pixel_local_inEXT" => Some(PIXEL_LOCAL),
        "__pixel_local_outEXT" => Some(PIXEL_LOCAL_OUT),
        _ => None,
    }
}

impl Translator<'_> {
    pub fn translate(&self, source: &str) -> Translation {
        let tokens: Vec<_> = tokens(source).collect();
        let (mut body, mut declarations, mut fetches_outputs) = (String::new(), Vec::new(), false);
        let (mut depth, mut in_layout, mut skips_line) = (0_u32, false, false);
        let (mut block_prefix, mut in_pixel_local, mut skips_layout) = (None, false, false);
        for (index, &token) in tokens.iter().enumerate() {
            let mut following = tokens[index + 1..].iter().copied().filter(|token| !is_blank(token));
            match token {
                "(" | "{" => depth += 1,
                ")" | "}" => (depth, in_layout) = (depth.saturating_sub(1), false),
                // Pixel local storage has formats there, which a buffer cannot take.
                "layout" => {
                    let next =
                        following.clone().take_while(|&word| word != "layout").skip_while(|&word| word != ")").nth(1);
                    (in_layout, skips_layout) = (true, in_pixel_local || next.and_then(pixel_local_prefix).is_some());
                }
                "\n" => skips_line = false,
                "#" => match following.next() {
                    Some("version") => skips_line = true,
                    Some("extension") => skips_line = following.next().is_some_and(|name| self.provides(name)),
                    _ => {}
                },
                _ => {}
            }
            // Only a real output can be invariant.
            let is_invariant = || tokens[..index].iter().rfind(|token| !is_blank(token)) == Some(&"invariant");
            let variable = self.variable(if token == "gl_FragData" && is_invariant() { "gl_FragColor" } else { token });
            declarations.extend(variable.clone().map(|(_, declaration)| declaration));
            fetches_outputs |= token == "inout" && depth == 0 && !skips_line;
            match token {
                _ if skips_line || skips_layout => body.extend(token.matches('\n')),
                _ if self.modernises() && pixel_local_prefix(token).is_some() => {
                    (block_prefix, in_pixel_local) = (pixel_local_prefix(token), true);
                    body += "buffer";
                }
                _ if block_prefix.is_some() && !is_blank(token) => {
                    body.extend(block_prefix.take().into_iter().chain([token]))
                }
                "inout" if depth == 0 && self.stage == Stage::Fragment && self.task != Task::Preprocess => {
                    body += "out"
                }
                "shared" | "packed" if in_layout && self.modernises() => body += "std140",
                "noncoherent" | "yuv" if in_layout => body += "location = 0",
                "invariant" if self.is_old() && following.next() == Some("varying") => {}
                _ if self.is_renamed(token) => body.extend([RENAMED, token]),
                _ => body += &variable.map_or_else(|| self.word(token), |(name, _)| name),
            }
            skips_layout &= in_layout;
            in_pixel_local &= token != "}";
        }
        declarations.sort();
        declarations.dedup();
        let version = if self.modernises() { self.version.max(310) } else { self.version };
        let profile = if version == 100 { "" } else { " es" };
        // Version 1.00 lets a loop's counter pick a sampler, which 3.10 does only with this extension.
        let allowance = if self.is_old() { "#extension GL_EXT_gpu_shader5 : enable\n" } else { "" };
        let macros = format!("#define KERNLENS_PROVIDED 1\n#define KERNLENS_VERSION {}\n", self.version);
        let text = format!(
            "#version {version}{profile}\n{ALLOW_INCLUDES}\n{allowance}{macros}{}\n#line 1\n{body}",
            declarations.concat()
        );
        Translation { text, fetches_outputs }
    }

    /// Otherwise the text keeps its version, so that glslang can check it by that version's rules.
    fn modernises(&self) -> bool {
        self.task == Task::OpenGl
    }

    fn is_old(&self) -> bool {
        self.modernises() && self.version == 100
    }

    fn provides(&self, extension: &str) -> bool {
        EMULATED.contains(&extension) || (self.is_old() && ABSORBED.contains(&extension))
    }

    fn is_renamed(&self, word: &str) -> bool {
        let is_among = |words: &str| word.len() > 2 && words.split_ascii_whitespace().any(|new| new == word);
        self.lacking.contains(&word)
            || word == "GL_SPIRV"
            || OTHER_VENDORS.iter().any(|vendor| word.starts_with(vendor))
            || (self.is_old() && is_among(NEW_IN_300))
            || (self.modernises() && self.version < 310 && is_among(NEW_IN_310))
    }

    fn word(&self, word: &str) -> String {
        match word {
            "__VERSION__" => "KERNLENS_VERSION",
            "samplerExternalOES" | "__samplerExternal2DY2YEXT" => "sampler2D",
            "gl_MaxDrawBuffers" => "4",
            _ if self.provides(word) => "KERNLENS_PROVIDED",
            _ if !self.is_old() => word,
            "attribute" => "in",
            "varying" if self.stage == Stage::Vertex => "out",
            "varying" => "in",
            "gl_FragDepthEXT" => "gl_FragDepth",
            "texture2D" | "texture3D" | "textureCube" | "shadow2DEXT" => "texture",
            "texture2DProj" | "texture3DProj" | "shadow2DProjEXT" => "textureProj",
            "texture2DLod" | "texture3DLod" | "textureCubeLod" | "texture2DLodEXT" | "textureCubeLodEXT" => {
                "textureLod"
            }
            "texture2DProjLod" | "texture3DProjLod" | "texture2DProjLodEXT" => "textureProjLod",
            "texture2DGradEXT" | "textureCubeGradEXT" => "textureGrad",
            "texture2DProjGradEXT" => "textureProjGrad",
            _ => word,
        }
        .to_owned()
    }

    /// For a built-in variable that glslang lacks: the name of its stand-in, and the declaration of that.
    fn variable(&self, word: &str) -> Option<(String, String)> {
        let input = if self.version == 100 && !self.modernises() { "varying" } else { "in" };
        let (qualifiers, name, length) = match word {
            "gl_FragColor" if self.is_old() => ("out mediump vec4".into(), "kernlens_color".into(), ""),
            "gl_FragData" if self.version == 100 && self.stage == Stage::Fragment => {
                ("mediump vec4".into(), COLORS.into(), "[4]")
            }
            "gl_LastFragData" => (format!("{input} mediump vec4"), format!("{LAST_COLOR}s"), "[4]"),
            "gl_LastFragColorARM" => (format!("{input} mediump vec4"), LAST_COLOR.into(), ""),
            "gl_LastFragDepthARM" => (format!("{input} highp float"), LAST_DEPTH.into(), ""),
            "gl_LastFragStencilARM" if input == "in" => {
                ("flat in lowp int".into(), format!("{LAST_DEPTH}_stencil"), "")
            }
            "gl_DepthRange" if self.modernises() => {
                let declared = "uniform struct kernlens_range { highp float near, far, diff; }";
                (declared.into(), "kernlens_depth_range".into(), "")
            }
            _ => return None,
        };
        let declaration = format!("{qualifiers} {name}{length};");
        Some((name, declaration))
    }
}
