#include "config.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#include "tfg-bundle-private.h"
#include "tfg-error-private.h"

#define SUFFIX ".npy"
#define MAX_NAME_SIZE (G_MAXUINT16 - strlen (SUFFIX))
/* Deflate can do no better, so a file that claims more is lying, or uses its bytes twice. */
#define MAX_EXPANSION 1032

typedef struct archive Archive;
typedef struct archive_entry Entry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Archive, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Entry, archive_entry_free)

/* libarchive takes names to be in the locale's encoding. This makes that UTF-8, on one thread. */
typedef struct
{
  locale_t outer;
  locale_t utf8;
} Utf8Scope;

static Utf8Scope
enter_utf8 (void)
{
  Utf8Scope scope = { uselocale (NULL) };
  locale_t copy = duplocale (scope.outer);

  scope.utf8 = copy != NULL ? newlocale (LC_CTYPE_MASK, "C.UTF-8", copy) : NULL;
  if (scope.utf8 != NULL)
    uselocale (scope.utf8);
  else if (copy != NULL)
    freelocale (copy);
  return scope;
}

static void
leave_utf8 (Utf8Scope *scope)
{
  uselocale (scope->outer);
  if (scope->utf8 != NULL)
    freelocale (scope->utf8);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Utf8Scope, leave_utf8)

static char *
explain (Archive *archive)
{
  const char *text = archive_error_string (archive);

  return text != NULL ? g_strstrip (g_utf8_make_valid (text, -1)) : g_strdup (_ ("unknown cause"));
}

typedef struct
{
  const TfgCursor *file;
  Archive *archive;
  /* What the remaining members may expand to. */
  guint64 budget;
} Input;

static gsize
get_position (const Input *input)
{
  return CLAMP (archive_filter_bytes (input->archive, 0), 0, (gint64) input->file->size);
}

static gboolean
refuse_damage (const Input *input, GError **error)
{
  g_autofree char *cause = explain (input->archive);

  return tfg_cursor_fail (input->file, get_position (input), error,
                          _ ("the zip archive is truncated or damaged: %s"), cause);
}

/* A member as it arrives: a part of the file if it is stored as it is, and otherwise a copy. */
typedef struct
{
  const char *label;
  gsize declared;
  const guint8 *data;
  gsize size;
  guint8 *copy;
  gsize capacity;
  gboolean checked;
  TfgPayload payload;
} Member;

static void
clear_member (Member *member)
{
  g_free (member->copy);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Member, clear_member)

/* Memory grows only as the data arrives. */
static gboolean
append_block (const Input *input, Member *member, const guint8 *block, gsize size, GError **error)
{
  guintptr offset = (guintptr) block - (guintptr) input->file->data;

  if (member->copy == NULL && offset < input->file->size &&
      (member->size == 0 || block == member->data + member->size))
    {
      member->data = block - member->size;
      member->size += size;
      return TRUE;
    }

  if (member->copy == NULL || member->size + size > member->capacity)
    {
      gsize capacity = MIN (member->declared, 2 * (member->size + size));
      guint8 *larger = g_try_realloc (member->copy, capacity);

      if (larger == NULL)
        return tfg_fail (error, TFG_ERROR_OUT_OF_MEMORY,
                         g_dngettext (GETTEXT_PACKAGE, "%s: cannot allocate %zu byte",
                                      "%s: cannot allocate %zu bytes", capacity),
                         member->label, capacity);
      if (member->copy == NULL && member->size > 0)
        memcpy (larger, member->data, member->size);
      member->data = member->copy = larger;
      member->capacity = capacity;
    }
  memcpy (member->copy + member->size, block, size);
  member->size += size;
  return TRUE;
}

static gboolean
check_header (Member *member, GError **error)
{
  TfgCursor start = { .name = member->label, .data = member->data, .size = member->size };

  member->checked = TRUE;
  return tfg_npy_read_header (&start, member->declared, &member->payload, error);
}

static gboolean
read_blocks (const Input *input, Member *member, GError **error)
{
  for (;;)
    {
      const void *block;
      gsize size;
      la_int64_t offset;
      int status = archive_read_data_block (input->archive, &block, &size, &offset);

      if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
        return refuse_damage (input, error);
      if (status == ARCHIVE_EOF && member->size == member->declared)
        return member->checked || check_header (member, error);
      if (status == ARCHIVE_EOF || size > member->declared - member->size)
        return tfg_cursor_fail (
            input->file, get_position (input), error,
            g_dngettext (
                GETTEXT_PACKAGE, "a member does not have the %zu byte that the archive declares",
                "a member does not have the %zu bytes that the archive declares", member->declared),
            member->declared);

      if (g_cancellable_set_error_if_cancelled (input->file->cancellable, error) ||
          (size > 0 && !append_block (input, member, block, size, error)) ||
          (!member->checked && member->size >= TFG_MAX_NPY_HEADER_SIZE &&
           !check_header (member, error)))
        return FALSE;
    }
}

static TfgNDArray *
load_member (Input *input, const char *label, guint64 size, TfgContext *context, GError **error)
{
  const TfgCursor *file = input->file;
  g_auto (Member) member = { label, size };

  if (size > input->budget)
    {
      tfg_cursor_set_error (
          file, get_position (input), error,
          g_dngettext (GETTEXT_PACKAGE,
                       "a member declares %llu byte, more than the archive can hold",
                       "a member declares %llu bytes, more than the archive can hold", size),
          (unsigned long long) size);
      return NULL;
    }
  input->budget -= size;
  if (!read_blocks (input, &member, error))
    return NULL;

  g_autoptr (GBytes) bytes =
      member.copy != NULL ? g_bytes_new_take (g_steal_pointer (&member.copy), size)
                          : g_bytes_new_from_bytes (file->bytes, member.data - file->data, size);
  TfgCursor cursor;

  tfg_cursor_init (&cursor, label, bytes, file->cancellable);
  return tfg_payload_load (&member.payload, &cursor, context, error);
}

static gboolean
read_member (Input *input, Entry *entry, TfgContext *context, TfgBundle *bundle, GError **error)
{
  const TfgCursor *file = input->file;
  const char *path = archive_entry_pathname (entry);
  gsize position = get_position (input);

  if (archive_entry_filetype (entry) == AE_IFDIR)
    return TRUE;
  if (path == NULL)
    return refuse_damage (input, error);

  g_autofree char *excerpt = tfg_excerpt (path, -1);
  g_autofree char *label = file->name != NULL
                               ? g_strdup_printf (_ ("%s, member “%s”"), file->name, excerpt)
                               : g_strdup_printf (_ ("member “%s”"), excerpt);
  g_autofree char *name = g_strdup (path);

  if (g_str_has_suffix (name, ".pkl"))
    return tfg_refuse_pickle (&(TfgCursor){ .name = label }, 0, error);
  if (g_str_has_suffix (name, SUFFIX))
    name[strlen (name) - strlen (SUFFIX)] = '\0';
  if (archive_format_name (input->archive) != NULL &&
      strstr (archive_format_name (input->archive), "deflation") != NULL)
    bundle->format = TFG_BUNDLE_FORMAT_NPZ_COMPRESSED;

  return tfg_bundle_check_count (file, position, bundle->arrays->len + 1, error) &&
         tfg_bundle_add_loaded (
             bundle, name, load_member (input, label, archive_entry_size (entry), context, error),
             file, position, error);
}

/* An archive without members is its end record alone. */
static gboolean
is_empty_archive (const TfgCursor *cursor)
{
  static const char record[22] = "PK\5\6";

  return cursor->size == sizeof record && memcmp (cursor->data, record, sizeof record) == 0;
}

gboolean
tfg_npz_detect (const TfgCursor *cursor)
{
  return tfg_cursor_starts_with (cursor, "PK\3\4") || is_empty_archive (cursor);
}

gboolean
tfg_npz_read (TfgCursor *cursor, TfgContext *context, TfgBundle *bundle, GError **error)
{
  G_GNUC_UNUSED g_auto (Utf8Scope) scope = enter_utf8 ();
  g_autoptr (Archive) archive = archive_read_new ();
  Input input = { cursor, archive, (guint64) cursor->size * MAX_EXPANSION };
  Entry *entry;
  int status;

  if (is_empty_archive (cursor))
    return TRUE;

  /* Only the directory at the end shows that no member has been cut off. */
  archive_read_support_format_zip_seekable (archive);
  if (archive_read_open_memory (archive, cursor->data, cursor->size) != ARCHIVE_OK)
    return tfg_cursor_fail (
        cursor, cursor->size, error,
        _ ("the zip archive is truncated or damaged: its directory is missing"));

  while ((status = archive_read_next_header (archive, &entry)) == ARCHIVE_OK)
    if (!read_member (&input, entry, context, bundle, error))
      return FALSE;
  if (status != ARCHIVE_EOF)
    return refuse_damage (&input, error);
  return archive_file_count (archive) > 0 ||
         tfg_cursor_fail (cursor, 0, error, _ ("the zip archive's directory lists no member"));
}

typedef struct
{
  TfgWriter *writer;
  GError *error;
} Output;

/* libarchive must not see a failure, after which it would not free all its memory. */
static la_ssize_t
emit (Archive *archive, void *data, const void *buffer, size_t size)
{
  Output *output = data;

  if (output->error == NULL)
    tfg_writer_write (output->writer, buffer, size, &output->error);
  return (la_ssize_t) size;
}

static gboolean
check_output (Archive *archive, Output *output, gboolean success)
{
  if (success || output->error != NULL)
    return output->error == NULL;

  g_autofree char *cause = explain (archive);
  return tfg_fail (&output->error, TFG_ERROR_FAILED, _ ("cannot write a zip archive: %s"), cause);
}

/* In pieces, because zlib counts in 32 bits, and so that a failure ends it soon. */
static gboolean
write_bytes (Archive *archive, Output *output, GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  for (gsize done = 0; done < size;)
    {
      la_ssize_t written = archive_write_data (archive, data + done, MIN (size - done, 1 << 22));

      if (!check_output (archive, output, written > 0))
        return FALSE;
      done += written;
    }
  return TRUE;
}

static gboolean
write_member (Archive *archive, Output *output, const char *name, TfgNDArray *array)
{
  if (strlen (name) > MAX_NAME_SIZE)
    return tfg_fail (&output->error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a name in an npz file has at most %zu bytes"), MAX_NAME_SIZE);
  /* Readers take it for Windows's separator, and make it a slash. */
  if (strchr (name, '\\') != NULL)
    return tfg_fail (&output->error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a name in an npz file cannot have a backslash"));

  g_autoptr (GBytes) header = tfg_npy_encode_header (array, &output->error);
  g_autoptr (GBytes) elements = header != NULL ? tfg_payload_encode (array, &output->error) : NULL;
  g_autofree char *path = g_strconcat (name, SUFFIX, NULL);
  g_autoptr (Entry) entry = archive_entry_new ();

  if (elements == NULL)
    return FALSE;

  archive_entry_set_pathname (entry, path);
  archive_entry_set_mode (entry, AE_IFREG | 0644);
  archive_entry_set_size (entry,
                          (gint64) (g_bytes_get_size (header) + g_bytes_get_size (elements)));
  return check_output (archive, output, archive_write_header (archive, entry) == ARCHIVE_OK) &&
         write_bytes (archive, output, header) && write_bytes (archive, output, elements);
}

static gboolean
write_archive (TfgBundle *bundle, TfgWriter *writer, const char *compression, GError **error)
{
  G_GNUC_UNUSED g_auto (Utf8Scope) scope = enter_utf8 ();
  Output output = { writer };
  g_autoptr (Archive) archive = archive_write_new ();
  gboolean success =
      check_output (archive, &output,
                    archive_write_set_format_zip (archive) == ARCHIVE_OK &&
                        archive_write_set_format_option (archive, "zip", "compression",
                                                         compression) == ARCHIVE_OK &&
                        archive_write_set_bytes_per_block (archive, 0) == ARCHIVE_OK &&
                        archive_write_open (archive, &output, NULL, emit, NULL) == ARCHIVE_OK);

  for (guint i = 0; success && i < bundle->arrays->len; i++)
    {
      g_autofree char *name = tfg_bundle_dup_name (bundle, i);

      success = write_member (archive, &output, name, bundle->arrays->pdata[i]);
    }

  if (check_output (archive, &output, archive_write_close (archive) == ARCHIVE_OK))
    return TRUE;
  g_propagate_error (error, output.error);
  return FALSE;
}

gboolean
tfg_npz_write (TfgBundle *bundle, TfgWriter *writer, GError **error)
{
  return write_archive (bundle, writer, "store", error);
}

gboolean
tfg_npz_write_compressed (TfgBundle *bundle, TfgWriter *writer, GError **error)
{
  return write_archive (bundle, writer, "deflate", error);
}
