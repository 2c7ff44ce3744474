//! A header of the SDK that has a system header's name hides nothing.

use crate::support::Project;

const USES_THE_SYSTEMS: &str = "#include <api.h>
#include <error.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
int main(void) { struct own_string s; struct own_time t; struct own_error e; (void)s, (void)t, (void)e;
  error(0, 0, \"%d\", 1); return (int)strlen(\"\") + (time(0) == 0); }";

#[test]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), ignore = "needs glibc's error.h")]
fn both_stay_reachable_however_the_sdks_is_asked_for() {
    let quoted = "#include \"string.h\"\n#include \"time.h\"\n#include \"error.h\"\n";
    let angled = "#include <string.h>\n#include <time.h>\n#include <error.h>\n";
    for (includes, public, at_top) in [
        (quoted, "['api.h']", "api.h"),
        (angled, "['api.h']", "api.h string.h time.h"),
        (quoted, "['*.h']", "api.h error.h string.h time.h"),
    ] {
        let project = Project::demo();
        for name in ["string", "time", "error"] {
            project.write(&format!("own/{name}.h"), format!("#pragma once\nstruct own_{name} {{ int x; }};\n"));
        }
        project.write("api.h", format!("{includes}int demo(void);\n")).write("use.c", USES_THE_SYSTEMS);
        project.configure(&format!("headers.include-dirs = ['.', 'own']\nheaders.public = {public}")).pack("");
        assert_eq!(project.out("cd ../sdk/include; echo *.h"), at_top);
        project.ok("rm -r own; for language in c c++; do cc -x $language -Wpedantic -Werror -I../sdk/include use.c; ./a.out; done");
    }
}
