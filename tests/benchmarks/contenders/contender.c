#include <stdio.h>
#include <sys/mman.h>

#include "contender.h"

#define WARM_UP_SECONDS 0.02
#define TIMED_SECONDS 0.08
#define HUGE_PAGE_SIZE ((gsize) 2 << 20)

struct _Request
{
  GStrv words;
  GPtrArray *blocks;
};

const char *
request_get_text (Request *request, const char *key)
{
  for (char **word = request->words; *word != NULL; word++)
    if (g_str_has_prefix (*word, key) && (*word)[strlen (key)] == '=')
      return *word + strlen (key) + 1;
  g_error ("the request has no %s", key);
}

int
request_get_int (Request *request, const char *key)
{
  return (int) g_ascii_strtoll (request_get_text (request, key), NULL, 10);
}

double
request_get_fraction (Request *request)
{
  return g_ascii_strtod (request_get_text (request, "fraction"), NULL);
}

gboolean
request_is_check (Request *request)
{
  return request_get_int (request, "check");
}

float *
request_allocate (Request *request, gsize n_floats)
{
  gsize size = n_floats * sizeof (float);
  gsize alignment = size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : 64;
  float *block = g_aligned_alloc (1, size, alignment);

  if (size >= HUGE_PAGE_SIZE)
    madvise (block, size, MADV_HUGEPAGE);
  g_ptr_array_add (request->blocks, block);
  return memset (block, 0, size);
}

float *
request_read (Request *request, const char *name, gsize n_floats)
{
  g_autofree char *path = g_strdup_printf ("../%s.in", name);
  g_autoptr (GError) error = NULL;
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, &error);

  g_assert_no_error (error);
  g_assert_cmpuint (g_mapped_file_get_length (file), ==, n_floats * sizeof (float));
  return memcpy (request_allocate (request, n_floats), g_mapped_file_get_contents (file),
                 n_floats * sizeof (float));
}

void
request_write (Request *request, const char *name, const float *values, gsize n_floats)
{
  g_autofree char *path = g_strdup_printf ("%s.out", name);
  g_autoptr (GError) error = NULL;

  if (request_is_check (request))
    g_file_set_contents_full (path, (const char *) values, (gssize) (n_floats * sizeof (float)),
                              G_FILE_SET_CONTENTS_NONE, 0600, &error);
  g_assert_no_error (error);
}

void
request_add_figure (Request *request, const char *key, double value)
{
  printf ("%s=%g ", key, value);
}

/* Returns the seconds that one step took. */
static double
repeat (gint64 n_steps, WorkFunc step, WorkFunc finish, gpointer data)
{
  gint64 start = g_get_monotonic_time ();

  for (gint64 i = 0; i < n_steps; i++)
    step (data);
  if (finish != NULL)
    finish (data);
  return (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC / (double) n_steps;
}

double
request_measure (Request *request, WorkFunc step, WorkFunc finish, gpointer data)
{
  double fraction = request_get_fraction (request);
  double seconds = repeat (1, step, finish, data);

  if (request_is_check (request))
    return seconds;

  for (gint64 n_steps = 1; (double) n_steps * seconds < WARM_UP_SECONDS * fraction;)
    seconds = repeat (n_steps *= 2, step, finish, data);
  return repeat (1 + (gint64) (TIMED_SECONDS * fraction / seconds), step, finish, data);
}

void
request_time (Request *request, WorkFunc step, WorkFunc finish, gpointer data)
{
  request_add_figure (request, "seconds", request_measure (request, step, finish, data));
}

int
contender_serve (const Command *commands)
{
  char line[1024];

  while (fgets (line, sizeof line, stdin) != NULL)
    {
      g_auto (GStrv) words = g_strsplit (g_strchomp (line), " ", -1);
      g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func (g_aligned_free);
      const Command *command = commands;

      while (command->name != NULL && g_strcmp0 (command->name, words[0]) != 0)
        command++;
      if (command->name == NULL)
        g_error ("unknown request: %s", line);

      command->run (&(Request){ words, blocks });
      putchar ('\n');
      fflush (stdout);
    }
  return 0;
}
