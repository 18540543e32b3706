#include "config.h"

#include "tfg-version.h"

/**
 * SECTION:tfg-version
 * @title: Version
 * @short_description: Which release a program is built and run with
 *
 * The macros describe the headers; tfg_get_version() describes the library that is loaded.
 */

/**
 * tfg_get_version:
 *
 * Gets the version of the library that is running.
 *
 * Returns: the version, as "major.minor.micro"
 */
const char *
tfg_get_version (void)
{
  return TFG_VERSION_STRING;
}
