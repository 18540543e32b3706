#pragma once

#include <glib.h>

/* A circular, intrusive list. The head is a link of its own; a link on no list points at itself. */
typedef struct _TfgLink
{
  struct _TfgLink *previous;
  struct _TfgLink *next;
} TfgLink;

#define TFG_LIST_INIT(head)                                                                        \
  {                                                                                                \
    &(head), &(head)                                                                               \
  }

#define TFG_CONTAINER_OF(pointer, Type, member)                                                    \
  ((Type *) (void *) ((char *) (pointer) -offsetof (Type, member)))

/* The body may remove the current link, and no other. */
#define TFG_LIST_FOREACH(link, head)                                                               \
  for (TfgLink *link = (head)->next, *link##_next = link->next; link != (head);                    \
       link = link##_next, link##_next = link->next)

static inline void
tfg_list_init (TfgLink *link)
{
  link->previous = link->next = link;
}

static inline gboolean
tfg_list_is_empty (const TfgLink *head)
{
  return head->next == head;
}

static inline gboolean
tfg_link_is_listed (const TfgLink *link)
{
  return link->next != link;
}

/* Puts @link before @position: at the end, if that is the head. */
static inline void
tfg_list_append (TfgLink *position, TfgLink *link)
{
  link->previous = position->previous;
  link->next = position;
  position->previous->next = link;
  position->previous = link;
}

static inline void
tfg_list_remove (TfgLink *link)
{
  link->previous->next = link->next;
  link->next->previous = link->previous;
  tfg_list_init (link);
}
