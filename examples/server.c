// Serves requests from a table, and is slow now and then. doc/tutorial.md finds out why.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

enum {
	REQUESTS = 1000,
	TABLE_SIZE = 64,
	REQUESTS_PER_BACKUP = 100,
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static long table[TABLE_SIZE];
static sem_t backup_is_due, backup_has_begun;

/* It stands for a slow disk. */
static void write_to_disk(void)
{
	usleep(20000);
}

static void save_table(void)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&backup_has_begun);
	write_to_disk();
	pthread_mutex_unlock(&table_lock);
}

static void *run_backups(void *unused)
{
	for (int i = 0; i < REQUESTS / REQUESTS_PER_BACKUP; i++) {
		sem_wait(&backup_is_due);
		save_table();
	}
	return unused;
}

static long update_entry(int key)
{
	pthread_mutex_lock(&table_lock);

	long count = ++table[key];

	pthread_mutex_unlock(&table_lock);
	return count;
}

static int parse_key(int request)
{
	return request * 7 % TABLE_SIZE;
}

static long handle_request(int request)
{
	return update_entry(parse_key(request));
}

int main(void)
{
	pthread_t backups;
	long sum = 0;

	sem_init(&backup_is_due, 0, 0);
	sem_init(&backup_has_begun, 0, 0);
	pthread_create(&backups, NULL, run_backups, NULL);
	for (int request = 1; request <= REQUESTS; request++) {
		if (request % REQUESTS_PER_BACKUP == 0) {
			sem_post(&backup_is_due);
			sem_wait(&backup_has_begun);
		}
		sum += handle_request(request);
	}
	pthread_join(backups, NULL);
	printf("the answers add up to %ld\n", sum);
	return 0;
}
