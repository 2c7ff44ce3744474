#include <uv.h>

static int fired;
static void fire(uv_timer_t *timer) { fired = timer != NULL; }

int main(void) {
  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, fire, 1, 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return !fired;
}
