//! The systems `autotools` and `meson`.

use std::process::Command;

use crate::building::support::{contents, names, packed, tool, workspace};
use crate::harness::{Execute, PREFIX, Workspace, require, sh};

const CONFIGURE_AC: &str = r#"AC_INIT([base], [1.0])
AM_INIT_AUTOMAKE([foreign])
LT_INIT([disable-static])
AC_ARG_WITH([answer], [], [AC_DEFINE_UNQUOTED([ANSWER], [$withval])])
AC_ARG_ENABLE([wrong], [], [test "$enableval" = no || exit 1], [exit 1])
AC_CONFIG_FILES([Makefile base.pc])
AC_OUTPUT
"#;

const MAKEFILE_AM: &str = "lib_LTLIBRARIES = libbase.la
libbase_la_SOURCES = base.c
bin_PROGRAMS = ask
ask_LDADD = libbase.la
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = base.pc
";

const MESON_BUILD: &str = "project('tool', 'c')
own = shared_library('own', 'own.c', c_args: '-DMORE=' + get_option('more'), dependencies: dependency('base'), install: true)
executable('tool', 'tool.c', link_with: own, install: true)
";

fn runpath(workspace: &Workspace, package: &str, path: &str) -> String {
    let script = r#"readelf -d "$1" | sed -n 's/.*(\(R.*PATH\)).*\[\(.*\)\]/\1 \2/p'"#;
    sh(script).arg(contents(workspace, package).join(path)).run().ok().stdout.trim().into()
}

#[test]
fn a_meson_program_links_an_autotools_library_and_both_run_from_any_folder() {
    require!("cc", "make", "autoreconf", "automake", "libtoolize", "meson", "ninja", "pkg-config", "readelf");
    let workspace = workspace();
    let options = "options = { with-answer = 30, enable-wrong = false, CFLAGS = \"-DEXTRA=10\" }";
    workspace.local_recipe("base", &format!("system = \"autotools\"\n{options}\nrun = 'cp config.status \"$TMPDIR\"'"));
    workspace.file("recipes/base/configure.ac", CONFIGURE_AC).file("recipes/base/Makefile.am", MAKEFILE_AM);
    let library = "#ifndef __OPTIMIZE__\n#error not optimised\n#endif\nint answer(void) { return ANSWER + EXTRA; }\n";
    workspace.file("recipes/base/base.c", library);
    workspace.file("recipes/base/ask.c", "int answer(void);\nint main(void) { return answer(); }\n");
    let settings = "Name: base\nDescription: base\nVersion: 1\nLibs: @LDFLAGS@ -L@libdir@ -lbase\n";
    workspace.file("recipes/base/base.pc.in", settings);

    workspace
        .local_recipe("tool", "system = \"meson\"\nneeds = [\"base\"]\noptions = { more = 2, c_link_args = \"-lm\" }");
    workspace.file("recipes/tool/meson.build", MESON_BUILD);
    workspace.file("recipes/tool/meson_options.txt", "option('more', type: 'string', value: '0')\n");
    workspace.file("recipes/tool/own.c", "int answer(void);\nint own(void) { return answer() + MORE; }\n");
    workspace.file("recipes/tool/tool.c", "int own(void);\nint main(void) { return own(); }\n");
    workspace.command().arg("build").env("PATH", "/usr/bin:/bin").run().ok().never_says("warning");

    for (package, path) in [("base7.14", "bin/ask"), ("tool7.14", "bin/tool"), ("tool7.14", "lib/libown.so")] {
        assert_eq!(runpath(&workspace, package, path), "RUNPATH $ORIGIN:$ORIGIN/../lib", "{path}");
    }
    let (base, prefix) = (contents(&workspace, "base7.14"), contents(&workspace, "tool7.14"));
    assert!(!names(&base).iter().any(|name| name.ends_with(".la")));
    let settings = fs_err::read_to_string(base.join("lib/pkgconfig/base.pc")).unwrap();
    assert!(settings.ends_with(&format!("Libs:  -L{PREFIX}/lib -lbase\n")), "{settings}");
    sh("cp -a \"$1\"/. \"$2\"").arg(&base).arg(&prefix).run().ok();
    Command::new(prefix.join("bin/ask")).run().exits(40);
    Command::new(prefix.join("bin/tool")).run().exits(42);
}

/// It notes its arguments, and installs them.
const CONFIGURE: &str = r#"#!/bin/sh
printf '%s\n' "$@" >arguments
printf 'all:\ninstall:\n\tcp arguments $(DESTDIR)%s\n' "${1#--prefix=}" >Makefile
"#;

#[test]
fn options_reach_configure_as_text_and_a_source_without_one_is_explained() {
    require!("make");
    let workspace = workspace();
    let options = "options = { disable-static = true, without-x = false, with_zlib = \"a b;$(c)\", sysconfdir = \"/etc\", \
                   \"--odd\" = \"\", ac_cv_x = \"no\" }";
    tool(&workspace, "path = \"code\"", &format!("system = \"autotools\"\n{options}"));
    workspace.file("recipes/code/README", "").run(["build"]).exits(1).says("no configure or configure.ac");
    workspace.file("recipes/code/configure", CONFIGURE).build(&[]);
    let own: Vec<String> = packed(&workspace, "arguments").lines().skip(3).map(Into::into).collect();
    assert_eq!(own, ["--odd", "ac_cv_x=no", "--disable-static", "--sysconfdir=/etc", "--with-zlib=a b;$(c)"]);
}
